/* A hash table from a pair of numbers to a number or a pointer. Nothing is ever removed. */
#pragma once

#include "lib/types.h"

/* All zeros means absent. */
union map_value {
    u64 number;
    void *pointer;
};

struct map_entry {
    u64 first, second;
    union map_value value;
};

/* A zeroed map is empty; free(map.entries) releases it. */
struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

union map_value map_get(const struct map *map, u64 first, u64 second);

/* The key's value, valid until the next call. If it is zero, the caller must fill it. */
union map_value *map_slot(struct map *map, u64 first, u64 second);

/* The same, with the hash of `content` as the key. */
union map_value map_get_of_bytes(const struct map *map, struct bytes content);
union map_value *map_slot_of_bytes(struct map *map, struct bytes content);

/* The key's block from xcalloc(), which is made if it has none. */
__attribute__((returns_nonnull)) void *map_block(struct map *map, u64 first, u64 second,
                                                 size_t size);

/* For a map whose blocks are each an ARRAY: frees their items, them and the map. */
void map_release_arrays(struct map *map);

/* Spreads a key over all 64 bits. */
static inline u64 mix_bits(u64 key)
{
    unsigned __int128 product = (unsigned __int128)key * 0x9e3779b97f4a7c15;

    return (u64)(product >> 64) ^ (u64)product;
}
