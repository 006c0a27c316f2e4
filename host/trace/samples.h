/* Passes over the samples of a trace file, in memory that does not grow with their number. */
#pragma once

#include "host/trace/trace.h"

/* Valid during the visit only. */
struct trace_sample {
    u64 time;
    u64 period;
    u32 thread;
    u16 cpu;
    u8 event;
    u8 value_count;
    u8 branch_count;
    const u64 *values;
    const struct branch *branches; /* newest first: see branches.h */
    struct stack stack;
};

/* Samples of every event, probes too, as they arrived: each CPU's are in order of time. */
void trace_each_sample(struct trace *trace, sample_visitor *visit, void *context);

/* In order of time across CPUs. It holds as many samples as arrived out of order at once. */
void trace_each_sample_by_time(struct trace *trace, sample_visitor *visit, void *context);

/* Names the stack of one decoded sample and hands it over. */
void trace_visit_sample(struct trace *trace, const struct sample *sample, sample_visitor *visit,
                        void *context);
