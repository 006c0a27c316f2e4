/* The filter for saved machines. The input follows the title of the stream's section of memory. */

#include "host/machine/qemu/migration.h"

#include <stdlib.h>
#include <string.h>

#include "host/util/memory.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    static const char title[] = "\1\0\0\0\2\3ram\0\0\0\0\0\0\0\4";
    u8 *stream = xcalloc(sizeof(title) - 1 + size, 1);
    size_t whole = sizeof(title) - 1 + size;

    memcpy(stream, title, sizeof(title) - 1);
    memcpy(stream + sizeof(title) - 1, data, size);

    size_t kept = migration_drop_zero_pages(stream, whole);

    if (kept > whole || migration_drop_zero_pages(stream, kept) != kept)
        abort();
    free(stream);
    return 0;
}
