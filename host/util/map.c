#include "host/util/map.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "host/util/hash.h"
#include "host/util/memory.h"

#define FIRST_CAPACITY 64
#define HUGE_PAGE_SIZE (2 * MIB)

/* The key's entry, or the free one where it would go. */
static struct map_entry *probe(const struct map *map, u64 first, u64 second)
{
    for (u64 place = mix_bits(mix_bits(first) + second);; place++) {
        struct map_entry *entry = &map->entries[place & (map->capacity - 1)];

        if (!entry->value.number || (entry->first == first && entry->second == second))
            return entry;
    }
}

/* Look-ups land anywhere, so in small pages a large table would miss the TLB every time. */
static struct map_entry *new_entries(size_t count)
{
    struct map_entry *entries = xcalloc(count, sizeof(*entries));
    uintptr_t start = align_up((uintptr_t)entries, HUGE_PAGE_SIZE);
    uintptr_t end = align_down((uintptr_t)(entries + count), HUGE_PAGE_SIZE);

    if (start < end)
        madvise((void *)start, end - start, MADV_HUGEPAGE);
    return entries;
}

static void grow(struct map *map)
{
    struct map old = *map;

    map->capacity = MAX(2 * old.capacity, FIRST_CAPACITY);
    map->entries = new_entries(map->capacity);
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.entries[i].value.number)
            *probe(map, old.entries[i].first, old.entries[i].second) = old.entries[i];
    }
    free(old.entries);
}

union map_value map_get(const struct map *map, u64 first, u64 second)
{
    return map->capacity ? probe(map, first, second)->value : (union map_value){0};
}

union map_value *map_slot(struct map *map, u64 first, u64 second)
{
    if (map->count >= map->capacity / 4 * 3)
        grow(map);

    struct map_entry *entry = probe(map, first, second);
    if (!entry->value.number) {
        *entry = (struct map_entry){.first = first, .second = second};
        map->count++;
    }
    return &entry->value;
}

void *map_block(struct map *map, u64 first, u64 second, size_t size)
{
    union map_value *slot = map_slot(map, first, second);

    if (!slot->pointer)
        slot->pointer = xcalloc(1, size);
    return slot->pointer;
}

void map_release_arrays(struct map *map)
{
    for (size_t i = 0; i < map->capacity; i++) {
        void *array = map->entries[i].value.pointer, *items = NULL;

        if (array)
            memcpy(&items, array, sizeof(items)); /* its first member, of whatever type */
        free(items);
        free(array);
    }
    free(map->entries);
}

static void key_of_bytes(struct bytes content, u64 halves[2])
{
    struct content_hash hash = content_hash(content);

    memcpy(halves, hash.bytes, sizeof(hash.bytes));
}

union map_value map_get_of_bytes(const struct map *map, struct bytes content)
{
    u64 halves[2];

    key_of_bytes(content, halves);
    return map_get(map, halves[0], halves[1]);
}

union map_value *map_slot_of_bytes(struct map *map, struct bytes content)
{
    u64 halves[2];

    key_of_bytes(content, halves);
    return map_slot(map, halves[0], halves[1]);
}
