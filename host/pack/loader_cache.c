#include "host/pack/loader_cache.h"

#include <string.h>

#define CACHE_MAGIC       "glibc-ld.so.cache1.1"
#define KIND_X86_64_GLIBC 0x0303

struct cache_header {
    char magic[sizeof(CACHE_MAGIC) - 1];
    u32 entry_count;
    u32 unused[6];
} PACKED;

/* Its strings are offsets from the header. */
struct cache_entry {
    u32 kind;
    u32 name;
    u32 path;
    u32 unused;
    u64 needed_features;
} PACKED;

static const char *string_at(struct bytes cache, u32 offset)
{
    if (offset >= cache.size || !memchr(cache.data + offset, '\0', cache.size - offset))
        return "";
    return (const char *)cache.data + offset;
}

const char *loader_cache_find(struct bytes cache, const char *name)
{
    if (cache.size < sizeof(struct cache_header))
        return NULL;
    /* Before glibc 2.32, a table in an older format comes first. */
    const u8 *start = memmem(cache.data, cache.size, CACHE_MAGIC, strlen(CACHE_MAGIC));

    if (!start)
        return NULL;
    cache = (struct bytes){start, cache.size - (size_t)(start - cache.data)};
    if (cache.size < sizeof(struct cache_header))
        return NULL;

    const struct cache_header *header = (const void *)start;
    const struct cache_entry *entries = (const void *)(header + 1);
    size_t count = MIN(header->entry_count, (cache.size - sizeof(*header)) / sizeof(*entries));

    for (size_t i = 0; i < count; i++) {
        if (entries[i].kind == KIND_X86_64_GLIBC && !entries[i].needed_features &&
            !strcmp(string_at(cache, entries[i].name), name))
            return string_at(cache, entries[i].path);
    }
    return NULL;
}
