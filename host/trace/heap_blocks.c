/*
 * A treap: ordered by address, and balanced by keeping the higher of two random ranks above. A fork
 * shares the whole tree, and each side copies a node when it first has to change it.
 */
#include "host/trace/heap_blocks.h"

#include <assert.h>
#include <stdlib.h>

struct block {
    struct block *lower, *higher;
    u64 holders;
    u64 number;
    struct data_object facts;
};

static u64 rank_of(const struct block *block)
{
    return mix_bits(mix_bits(block->number));
}

static struct block *hold(struct block *block)
{
    if (block)
        block->holders++;
    return block;
}

static void let_go(struct block *block)
{
    if (!block || --block->holders)
        return;
    let_go(block->lower);
    let_go(block->higher);
    free(block);
}

/* Trades a hold on the block for one on a block like it that nobody else has. */
static struct block *unshared(struct block *block)
{
    if (block->holders == 1)
        return block;

    struct block *copy = xcalloc(1, sizeof(*copy));

    *copy = (struct block){hold(block->lower), hold(block->higher), 1, block->number, block->facts};
    block->holders--;
    return copy;
}

static void split(struct block *tree, u64 address, struct block **below, struct block **rest)
{
    while (tree) {
        tree = unshared(tree);
        if (tree->facts.start < address) {
            *below = tree;
            below = &tree->higher;
            tree = tree->higher;
        } else {
            *rest = tree;
            rest = &tree->lower;
            tree = tree->lower;
        }
    }
    *below = *rest = NULL;
}

static void join(struct block **link, struct block *lower, struct block *higher)
{
    while (lower && higher) {
        if (rank_of(lower) > rank_of(higher)) {
            *link = unshared(lower);
            link = &(*link)->higher;
            lower = *link;
        } else {
            *link = unshared(higher);
            link = &(*link)->lower;
            higher = *link;
        }
    }
    *link = lower ? lower : higher;
}

/* The link to the block that starts there, or to where one of that rank belongs. */
static struct block **descend(struct block **link, u64 start, u64 rank)
{
    while (*link && (*link)->facts.start != start && rank_of(*link) >= rank) {
        *link = unshared(*link);
        link = start < (*link)->facts.start ? &(*link)->lower : &(*link)->higher;
    }
    return link;
}

/* An empty block counts as one byte. */
static const struct block *block_within(const struct block *tree, u64 start, u64 size)
{
    while (tree) {
        const struct data_object *facts = &tree->facts;

        if (start < facts->start ? facts->start - start < size
                                 : start - facts->start < MAX(facts->size, 1))
            return tree;
        tree = start < facts->start ? tree->lower : tree->higher;
    }
    return NULL;
}

static void end_block(struct heap_blocks *blocks, const struct block *block, u64 time)
{
    struct data_object *object = map_get(&blocks->objects, block->number, 0).pointer;
    struct block **link = descend(&blocks->tree, block->facts.start, 0);

    assert(*link == block);

    struct block *gone = unshared(*link);
    if (object)
        object->died = time;
    join(link, gone->lower, gone->higher);
    free(gone);
}

struct heap_blocks heap_blocks_copy(const struct heap_blocks *original)
{
    return (struct heap_blocks){
        .trace = original->trace, .tree = hold(original->tree), .added = original->added};
}

void heap_blocks_add(struct heap_blocks *blocks, struct data_object facts)
{
    struct block *block = xcalloc(1, sizeof(*block));

    for (;;) {
        const struct block *old = block_within(blocks->tree, facts.start, facts.size);

        if (!old)
            break;
        end_block(blocks, old, facts.born);
    }
    *block = (struct block){.holders = 1, .number = ++blocks->added, .facts = facts};

    struct block **link = descend(&blocks->tree, facts.start, rank_of(block));
    split(*link, facts.start, &block->lower, &block->higher);
    *link = block;
}

void heap_blocks_end(struct heap_blocks *blocks, u64 start, u64 born_by, u64 time)
{
    const struct block *block = block_within(blocks->tree, start, 1);

    if (block && block->facts.start == start && block->facts.born <= born_by)
        end_block(blocks, block, time);
}

const struct data_object *heap_blocks_peek(const struct heap_blocks *blocks, u64 start)
{
    const struct block *block = block_within(blocks->tree, start, 1);

    return block && block->facts.start == start ? &block->facts : NULL;
}

struct data_object *heap_blocks_find(struct heap_blocks *blocks, u64 address)
{
    const struct block *block = block_within(blocks->tree, address, 1);

    if (!block)
        return NULL;

    union map_value *slot = map_slot(&blocks->objects, block->number, 0);
    if (!slot->pointer)
        slot->pointer = data_object_keep(blocks->trace, block->facts);
    return slot->pointer;
}

void heap_blocks_release(struct heap_blocks *blocks)
{
    let_go(blocks->tree);
    free(blocks->objects.entries);
    *blocks = (struct heap_blocks){.trace = blocks->trace, .added = blocks->added};
}
