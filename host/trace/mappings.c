/*
 * A range is filed under the few aligned, power-of-two blocks that tile it, and each block lists
 * its mappings by time. An address lies in one block of each size, so a look-up reads one list a
 * size, and a new mapping never has to split an old one.
 */
#include "host/trace/mappings.h"

#include <stdlib.h>

typedef ARRAY(const struct mapping *) history;

/* How many of the block's mappings were made by `time`. */
static size_t count_until(const history *block, u64 time)
{
    size_t low = 0, high = block->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (block->items[middle]->time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_to_block(struct mappings *mappings, unsigned shift, u64 start,
                         const struct mapping *mapping)
{
    history *block = map_block(&mappings->blocks, shift, start >> shift, sizeof(*block));

    *array_insert(block, count_until(block, mapping->time)) = mapping;
    mappings->block_sizes |= BIT(shift);
}

const struct mapping *mappings_add(struct mappings *mappings, const struct mapping *mapping)
{
    struct mapping *kept = xcalloc(1, sizeof(*kept));

    *kept = *mapping;
    kept->id = (u32)mappings->all.count;
    kept->size = MIN(kept->size, UINT64_MAX - kept->start);
    *array_push(&mappings->all) = kept;

    for (u64 start = kept->start, left = kept->size; left;) {
        u64 largest = BIT(63) >> __builtin_clzll(left);
        unsigned shift = (unsigned)__builtin_ctzll(start | largest);

        add_to_block(mappings, shift, start, kept);
        start += BIT(shift);
        left -= BIT(shift);
    }
    return kept;
}

static const struct mapping *later_of(const struct mapping *one, const struct mapping *other)
{
    if (!one)
        return other;
    if (one->time != other->time)
        return one->time > other->time ? one : other;
    return one->id > other->id ? one : other;
}

const struct mapping *mappings_find(const struct mappings *mappings, u64 address, u64 time,
                                    struct time_span *holds)
{
    const struct mapping *found = NULL;
    u64 last = UINT64_MAX;

    for (u64 sizes = mappings->block_sizes; sizes; sizes &= sizes - 1) {
        unsigned shift = (unsigned)__builtin_ctzll(sizes);
        const history *block = map_get(&mappings->blocks, shift, address >> shift).pointer;

        if (!block)
            continue;

        size_t count = count_until(block, time);
        if (count)
            found = later_of(found, block->items[count - 1]);
        if (count < block->count)
            last = MIN(last, block->items[count]->time - 1);
    }
    if (holds)
        *holds = (struct time_span){found ? found->time : 0, last};
    return found;
}

void mappings_release(struct mappings *mappings)
{
    map_release_arrays(&mappings->blocks);
    for (size_t i = 0; i < mappings->all.count; i++)
        free(mappings->all.items[i]);
    free(mappings->all.items);
}
