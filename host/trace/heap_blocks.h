/* The heap blocks that are alive, by address. */
#pragma once

#include "host/trace/data_object.h"

/* Set `trace`, which owns the objects that this gives. */
struct heap_blocks {
    struct trace *trace;
    void *tree; /* for tsearch(); no two blocks overlap */
    u64 added;
};

/* What it overlaps is gone: its free was not seen, or it was an inner allocator's view of this. */
void heap_blocks_add(struct heap_blocks *blocks, struct data_object facts);

/* Ends the block that starts there, unless it was born after `born_by`. */
void heap_blocks_end(struct heap_blocks *blocks, u64 start, u64 born_by, u64 time);

/* Or NULL. */
const struct data_object *heap_blocks_find(struct heap_blocks *blocks, u64 address);

void heap_blocks_release(struct heap_blocks *blocks);
