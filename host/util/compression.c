#include "host/util/compression.h"

#include "host/util/log.h"
#include "host/util/text.h"

void refuse_compressed(const char *path, struct bytes start)
{
    static const struct {
        const char *tool, *magic;
    } formats[] = {
        {"gzip", "\x1f\x8b\x08"}, {"zstd", "\x28\xb5\x2f\xfd"}, {"xz", "\3757zXZ"},
        {"bzip2", "BZh"},         {"lz4", "\x04\x22\x4d\x18"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        size_t size = strlen(formats[i].magic);

        if (start.size >= size && !memcmp(start.data, formats[i].magic, size))
            fail("%s is compressed; unpack it first: %s -dc %s > FILE", path, formats[i].tool,
                 text_quoted(path));
    }
}
