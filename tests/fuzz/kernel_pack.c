/* The symbols that a board sends of its kernel. An input is tried as it is, and then compressed. */
#include <stdlib.h>
#include <zstd.h>

#include "host/trace/embedded.h"
#include "host/trace/kernel_symbols.h"
#include "lib/string.h"
#include "tests/fuzz/fuzz.h"

/* In place of the cache, which would keep every input in the user's home. */
/* clang-format off */
#include "host/util/cache.h"
void cache_write(const char *kind, struct content_hash key, struct bytes value) {}
bool cache_read(const char *kind, struct content_hash key, struct bytes *value) { return false; }
void cache_release(struct bytes value) {}
/* clang-format on */

static void load(struct bytes build_id, enum object_kind kind)
{
    struct objects *set = xcalloc(1, sizeof(*set));
    struct object *object = objects_get(set, kind, bytes_of_text("[pack]"), (struct bytes){0});

    set->kernel_build_id = build_id;
    if (!kernel_pack_load(object) && kind == OBJECT_KERNEL)
        abort(); /* it was accepted */
    objects_close(set);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    size_t room = ZSTD_compressBound(size);
    u8 *pack = xcalloc(1, room);
    struct reader content = reader_over((struct bytes){data, size});
    struct object_tables tables = {0};

    kernel_pack_keep((struct bytes){data, size});
    if (kernel_pack_keep((struct bytes){pack, ZSTD_compress(pack, room, data, size, 1)})) {
        if (!tables_decode(get_bytes(&content), &tables))
            abort();
        load(tables.build_id, OBJECT_KERNEL);
        load(tables.build_id, OBJECT_VDSO);
        object_tables_release(&tables);
    }
    free(pack);
    return 0;
}
