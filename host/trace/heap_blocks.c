#include "host/trace/heap_blocks.h"

#include <search.h>

/* Most blocks are never sampled, so they are given an object only then. */
struct block {
    struct data_object facts;
    struct data_object *object;
};

/* Blocks that overlap are equal. */
static int compare_blocks(const void *first, const void *second)
{
    const struct data_object *one = first, *other = second;

    if (one->start < other->start)
        return other->start - one->start < MAX(one->size, 1) ? 0 : -1;
    return one->start - other->start < MAX(other->size, 1) ? 0 : 1;
}

static struct block *block_within(struct heap_blocks *blocks, u64 start, u64 size)
{
    struct block **found =
        tfind(&(struct data_object){.start = start, .size = size}, &blocks->tree, compare_blocks);

    return found ? *found : NULL;
}

static void end_block(struct heap_blocks *blocks, struct block *block, u64 time)
{
    if (block->object)
        block->object->died = time;
    tdelete(block, &blocks->tree, compare_blocks);
    free(block);
}

void heap_blocks_add(struct heap_blocks *blocks, struct data_object facts)
{
    struct block *block = xcalloc(1, sizeof(*block)), *old;

    block->facts = facts;
    while ((old = block_within(blocks, facts.start, facts.size)))
        end_block(blocks, old, facts.born);
    tsearch(block, &blocks->tree, compare_blocks);
    blocks->added++;
}

void heap_blocks_end(struct heap_blocks *blocks, u64 start, u64 born_by, u64 time)
{
    struct block *block = block_within(blocks, start, 1);

    if (block && block->facts.start == start && block->facts.born <= born_by)
        end_block(blocks, block, time);
}

const struct data_object *heap_blocks_find(struct heap_blocks *blocks, u64 address)
{
    struct block *block = block_within(blocks, address, 1);

    if (block && !block->object)
        block->object = data_object_keep(blocks->trace, block->facts);
    return block ? block->object : NULL;
}

void heap_blocks_release(struct heap_blocks *blocks)
{
    tdestroy(blocks->tree, free);
}
