/* Perfetto's trace format, written as it goes: slices on tracks, and sampled stacks. */
#pragma once

#include <stdio.h>

#include "host/report/tree.h"
#include "host/trace/samples.h"

struct perfetto {
    FILE *out;
    struct trace *trace;
    struct buffer packet, interned;
    struct map tracks, names, mappings, frames;
    struct tree stacks; /* a node's number names its stack; `self` is set once it is written */
    ARRAY(size_t) open_slices; /* how many, by track */
    u64 slices_cut, arrow_count;
};

struct perfetto perfetto_open(FILE *out, struct trace *trace);
void perfetto_close(struct perfetto *perfetto);

u64 perfetto_process_track(struct perfetto *perfetto, u32 process);

/* A thread's own track if `name` is NULL; else one of that name under it. */
u64 perfetto_track(struct perfetto *perfetto, u32 thread, const char *name);

/*
 * Times are ns from the program's start, and go forwards on each track. Names are safe text that
 * stays where it is until the end. One slice stands for those that lie too deep for Perfetto.
 */
void perfetto_begin_slice(struct perfetto *perfetto, u64 track, u64 ns, const char *name);
void perfetto_end_slice(struct perfetto *perfetto, u64 track, u64 ns);
void perfetto_instant(struct perfetto *perfetto, u64 track, u64 ns, const char *name);

/* Two instants, with an arrow from the first to the second. */
struct perfetto_mark {
    u64 track, ns;
    const char *name;
};
void perfetto_arrow(struct perfetto *perfetto, struct perfetto_mark from, struct perfetto_mark to);

/* A packet of that one field, which the caller has encoded. */
void perfetto_packet(struct perfetto *perfetto, unsigned field, struct bytes content);

/* For the flame graph of a selection. `functions` go from the root to the leaf. */
void perfetto_sample(struct perfetto *perfetto, const struct trace_sample *sample,
                     const struct function *const *functions, size_t depth);
