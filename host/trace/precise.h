/* Samples that name their own instruction, wherever their interrupt lands: those of IBS and PEBS.
 */
#pragma once

#include "host/trace/ibs.h"

bool event_is_precise(const struct trace_event *event);
bool trace_has_precise(const struct trace *trace);

/* Its samples may be of loads and stores, with their addresses. */
bool event_has_accesses(const struct trace_event *event);

/* Whether there is anything for `mem`: such samples, or those of fetches. */
bool trace_has_memory_samples(const struct trace *trace);

/* False for a sample of another kind, or one that cannot be decoded. */
bool trace_sampled_op(const struct trace *trace, const struct trace_sample *sample,
                      struct sampled_op *op);

/* Of the op or the fetch; 0 if there is none. */
u64 sampled_address(const struct trace *trace, const struct trace_sample *sample);

/*
 * The stack was walked when the NMI came, some instructions after the sampled one. This puts the
 * sampled address at its leaf. Unless the callers are sure to be that one's, the stack is not
 * whole.
 */
void precise_fit_stack(struct trace *trace, struct trace_sample *sample,
                       struct stack_storage *storage);

struct data_name {
    const char *key, *phrase; /* "remote_dram", "remote DRAM" */
};

extern const struct data_name data_source_names[DATA_SOURCE_COUNT], tlb_result_names[TLB_COUNT];
