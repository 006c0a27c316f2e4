/* A trace's PT as chunks that can each be decoded alone, in the order of the file. */
#pragma once

#include "host/trace/trace.h"
#include "lib/wire/pt.h"

#define TSC_PACKET_BITS 56

#define PT_CHUNK_SIZE (16 * KIB) /* a slice is cut at the first PSB past each multiple */

/* Part of one slice (lib/wire/pt.h). Each thread's come in the order in which it ran them. */
struct pt_chunk {
    u32 thread; /* 0 for an idle CPU */
    u16 cpu;
    u64 time;                  /* of the slice's start */
    u64 snapshot;              /* from 1, or 0 */
    const struct space *space; /* NULL if that is unknown */
    struct pt_range ranges[PT_MAX_RANGES];
    bool gap_before, gap_after;     /* no gap is told twice */
    bool pause_before;              /* capture was off for a while */
    bool skips_before, skips_after; /* the owner's other chunks on that side, for --time */
    struct bytes bytes;             /* empty, or from a PSB */
    size_t
        overlap; /* the next chunk's PSB+ lies behind them, and tells where this one's flow ends */
    u64 lost_bytes; /* arrived ahead of it, but before any PSB */
};

/* One number for each thread, and for each idle CPU. */
static inline u64 pt_chunk_owner(const struct pt_chunk *chunk)
{
    return chunk->thread ? chunk->thread : BIT(32) + chunk->cpu;
}

/* Packets hold only the low bits of a time. */
static inline u64 pt_full_time(const struct pt_chunk *chunk, u64 time)
{
    s64 elapsed = (s64)((time - chunk->time) << (64 - TSC_PACKET_BITS)) >> (64 - TSC_PACKET_BITS);

    return elapsed > 0 ? chunk->time + (u64)elapsed : chunk->time;
}

struct chunk_visitor {
    void (*visit)(void *context, const struct pt_chunk *chunk); /* valid during the call */
    void (*before_waiting)(void *context);                      /* for a file to grow; optional */
    void *context;
    bool heeds_time;     /* see pt_choose_time() */
    const bool *is_done; /* the pass may end once this is set; optional */
};

/* False for any other frame. */
bool pt_piece_of(const struct frame *frame, struct pt_data_message *piece);

/* As packets. */
static inline bool trace_has_pt(const struct trace *trace)
{
    return !trace_has_counts(trace) && (trace->frames_of_type[pt_setup_layout.type] ||
                                        trace->frames_of_type[pt_data_layout.type]);
}

/* Each fails with a message: if it has only the counts of --exact; if it has no packets. */
void pt_refuse_counts(const struct trace *trace);
void pt_require(const struct trace *trace);

/* False with branch=0, and with tsc=0. If the setup was lost on the link, it is worth a try. */
static inline bool pt_has_branches(const struct trace *trace)
{
    return !trace->pt_setup.control || trace->pt_setup.control & RTIT_CTL_BRANCH_EN;
}

static inline bool pt_has_times(const struct trace *trace)
{
    return !trace->pt_setup.control || trace->pt_setup.control & RTIT_CTL_TSC_EN;
}

/* Without MTC and CYC packets there is a time only every few thousand bytes. */
static inline bool pt_can_time_calls(const struct trace *trace)
{
    return !trace->pt_setup.control ||
           (pt_has_times(trace) && trace->pt_setup.control & (RTIT_CTL_MTC_EN | RTIT_CTL_CYC_EN));
}

/* A trace that is still unread is followed to its end (follow.h). */
void pt_each_chunk(struct trace *trace, const struct chunk_visitor *visitor);
