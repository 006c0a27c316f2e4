/* The user's filters, applied to PT. */
#pragma once

#include "host/report/filter.h"
#include "host/trace/counts/path_counts.h"
#include "host/trace/pt/replay.h"

/* Undecoded: by its thread, its CPU and the time at which its slice began. */
bool chunk_passes(const struct filter *filter, struct trace *trace, const struct pt_chunk *chunk);

/* The replayed thread, now, at this address. */
bool replay_passes(const struct filter *filter, struct replay *replay, u64 address);

/* Stands for what a strand ran at those places, before a filter or a profile. */
static inline struct trace_sample strand_sample(const struct path_counts *counts, u32 index,
                                                const struct place *const *places, u16 depth)
{
    const struct strand *strand = &counts->strands.items[index];

    return (struct trace_sample){
        .time = strand->time,
        .period = 1,
        .thread = strand->thread,
        .cpu = strand->cpu,
        .stack = {.depth = depth, .end = STACK_NOT_WALKED, .places = places}};
}
