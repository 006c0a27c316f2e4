#include "host/elf/section_cache.h"

#include "host/elf/inflate.h"
#include "host/util/cache.h"

#define CACHE_KIND "section"

/* A small one is not worth a file, and a huge one would push all else out. */
#define SMALLEST_PACKED  (32 * KIB)
#define LARGEST_INFLATED (64 * MIB)

struct section {
    struct buffer inflated; /* first, for map_release_arrays() */
    struct bytes cached;
};

static void fill(struct section *section, struct bytes packed, bool is_legacy)
{
    bool is_worth_keeping = packed.size >= SMALLEST_PACKED && !is_legacy;
    struct content_hash key = content_hash(packed);

    if (is_worth_keeping && cache_read(CACHE_KIND, key, &section->cached))
        return;
    section->cached = (struct bytes){0};
    if (!(is_legacy ? inflate_legacy_section : inflate_section)(packed, &section->inflated))
        section->inflated.size = 0;
    else if (is_worth_keeping && section->inflated.size <= LARGEST_INFLATED)
        cache_write(CACHE_KIND, key, bytes_of_buffer(&section->inflated));
}

struct bytes section_cache_inflate(struct map *known, struct bytes packed, bool is_legacy)
{
    struct section *section =
        map_block(known, (uintptr_t)packed.data, packed.size, sizeof(*section));

    if (!section->inflated.data && !section->cached.data)
        fill(section, packed, is_legacy);
    return section->cached.data ? section->cached : bytes_of_buffer(&section->inflated);
}

void section_cache_release(struct map *known)
{
    for (size_t i = 0; i < known->capacity; i++) {
        const struct section *section = known->entries[i].value.pointer;

        if (section && section->cached.data)
            cache_release(section->cached);
    }
    map_release_arrays(known);
}
