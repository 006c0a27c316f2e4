/* The heap blocks that are alive in one address space, by address. */
#pragma once

#include "host/trace/data_object.h"

/* Set `trace`, which owns the objects that this gives. */
struct heap_blocks {
    struct trace *trace;
    struct block *tree; /* no two blocks overlap */
    u64 added;
    struct map objects; /* by a block's number. Most are never sampled, and so get none. */
};

/* The copy has the same blocks, as objects of its own. It takes no time, however many they are. */
struct heap_blocks heap_blocks_copy(const struct heap_blocks *original);

/* What it overlaps is gone: its free was not seen, or it was an inner allocator's view of this. */
void heap_blocks_add(struct heap_blocks *blocks, struct data_object facts);

/* Ends the block that starts there, unless it was born after `born_by`. */
void heap_blocks_end(struct heap_blocks *blocks, u64 start, u64 born_by, u64 time);

/* Or NULL. */
struct data_object *heap_blocks_find(struct heap_blocks *blocks, u64 address);

/* The living block that starts there, or NULL. It is valid until the next change. */
const struct data_object *heap_blocks_peek(const struct heap_blocks *blocks, u64 start);

/* Leaves it empty. */
void heap_blocks_release(struct heap_blocks *blocks);
