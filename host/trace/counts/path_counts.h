/*
 * What ran, added up from PT. Reports are made from this and never from packets, so it can stand in
 * for them: in the trace of `record --exact`, and in the user's cache. All of its counts add up.
 */
#pragma once

#include "host/trace/pt/breaks.h"
#include "host/trace/trace.h"

#define ROOT_CONTEXT 0

/* A place that has not been looked up yet. */
struct spot {
    struct object *object;
    u64 address;
};

/* A part of the run that no filter needs to divide: one thread, in one program, on one CPU. */
struct strand {
    u32 thread;
    u16 cpu;
    bool is_whole; /* its stacks are */
    u64 time;      /* any within it */
};

/* A stack. Its parent is an earlier one, and its spot may stand for a whole function. */
struct context {
    u32 parent, spot;
};

struct context_count {
    u32 strand, context;
    u64 instructions, calls, ticks;
};

/* Instructions in a row. */
struct code_block {
    u32 spot, length;
    size_t sizes; /* where its instructions' begin in `instruction_sizes` */
};

struct block_count {
    u32 strand, block;
    u64 runs;
    u64 taken; /* of the last instruction, if that is a conditional branch */
};

struct edge_count {
    u32 strand, from, to; /* the spots of the call, and of the first instruction that it ran */
    u64 calls;
    u64 instructions; /* with callees; but in a recursion, only the outermost call has them */
};

/* What is counted beyond each function's instructions and calls in each stack. */
struct counts_shape {
    bool by_address; /* stacks of instructions, not of functions */
    bool has_blocks; /* and edges; then the recursion in a large tree of stacks is folded */
    bool has_ticks;

    /* In ns. No strand crosses the window's ends, or those of the run's equal slots. */
    u64 from, until, duration;
    u32 slots;
};

/* What `record --exact` counts. */
#define EXACT_SHAPE ((struct counts_shape){.has_blocks = true, .until = UINT64_MAX})

struct path_counts {
    u64 packet_bytes; /* 0 unless they were dropped */
    struct pt_breaks breaks;
    bool is_folded; /* as by host/report/tree_path.h, which changes no function's counts */

    ARRAY(struct spot) spots;
    ARRAY(struct strand) strands;
    ARRAY(struct context) contexts;
    ARRAY(struct context_count) by_context;
    ARRAY(struct code_block) blocks;
    struct buffer instruction_sizes;
    ARRAY(struct block_count) by_block;
    ARRAY(struct edge_count) by_edge;
};

/* Decodes the packets, and warns of nothing. */
NEVER_NULL struct path_counts *path_count(struct trace *trace, const struct counts_shape *shape);
void path_counts_free(struct path_counts *counts);

/* The bytes fit any reading of the same frames. Decoding gives NULL if they are malformed. */
void path_counts_encode(const struct path_counts *counts, struct buffer *out);
struct path_counts *path_counts_decode(struct trace *trace, struct bytes bytes);

/* Walks a block: `for (struct block_walk at = block_start(...); at.left; block_step(&at))`. */
struct block_walk {
    struct spot spot;
    const u8 *size;
    u32 left; /* with this instruction */
};

static inline struct block_walk block_start(const struct path_counts *counts, size_t index)
{
    const struct code_block *block = &counts->blocks.items[index];

    return (struct block_walk){counts->spots.items[block->spot],
                               counts->instruction_sizes.data + block->sizes, block->length};
}

static inline void block_step(struct block_walk *walk)
{
    walk->spot.address += *walk->size++;
    walk->left--;
}

static inline const struct place *spot_place(struct spot spot)
{
    return object_place(spot.object, spot.address);
}
