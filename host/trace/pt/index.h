/*
 * Where each piece of PT lies in the file, and at what time it can be decoded from. The first pass
 * makes it, so any trace has one, and a later pass need read only the part that is asked for.
 */
#pragma once

#include "host/trace/pt/chunks.h"

struct indexed_piece {
    u64 offset;    /* of its frame */
    u64 owner;     /* see pt_chunk_owner() */
    u64 sync_time; /* of its first PSB, if `has_sync` */
    u16 size;
    bool has_sync, begins_slice;

    /* By pt_choose_time(); the last two are about the same owner's other pieces. */
    bool is_skipped, skips_before, skips_after;
};

struct pt_index {
    ARRAY(struct indexed_piece) pieces; /* in the order of the file */
    u64 from, until;                    /* the chosen time, in ns */
    bool skips_any;
    bool joins_midway; /* some thread, whose callers are then unknown */
};

/* For each frame that trace_feed() took. */
void pt_index_add(struct trace *trace, const struct frame *frame, u64 offset);
void pt_index_free(struct pt_index *index);

/*
 * From now on, a pass that heeds the time may skip what lies outside these ns. It still sees a
 * little more, so its visitor must filter. With `needs_callers` it starts at the beginning.
 */
void pt_choose_time(struct trace *trace, u64 from, u64 until, bool needs_callers);

/* For those who time calls, which may end at any time. */
static inline void pt_choose_all_time(struct trace *trace)
{
    pt_choose_time(trace, 0, UINT64_MAX, true);
}

static inline bool pt_skips_some(const struct trace *trace)
{
    return trace->pt_index && trace->pt_index->skips_any;
}

static inline bool pt_joins_midway(const struct trace *trace)
{
    return trace->pt_index && trace->pt_index->joins_midway;
}
