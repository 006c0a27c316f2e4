/* IBS samples in a trace, decoded for the CPU that took them. */
#pragma once

#include "host/trace/samples.h"
#include "lib/ibs/decode.h"
#include "lib/wire/ibs.h"

#define NODE_UNKNOWN UINT16_MAX

bool trace_has_ibs(const struct trace *trace);

/* Those of another CPU if this one's description is missing. */
struct ibs_caps trace_ibs_caps(const struct trace *trace, u16 cpu);

/* False for a sample of another kind, or one that cannot be decoded. */
bool trace_ibs_op(const struct trace *trace, const struct trace_sample *sample, struct ibs_op *op);
bool trace_ibs_fetch(const struct trace *trace, const struct trace_sample *sample,
                     struct ibs_fetch *fetch);

/* Of the op or the fetch; 0 if there is none. */
u64 ibs_sampled_address(const struct trace *trace, const struct trace_sample *sample);

/*
 * The stack was walked when the NMI came, some instructions after the sampled one. This puts the
 * sampled address at its leaf, and undoes a call or a return between the two where it can tell.
 */
void ibs_correct_stack(struct trace *trace, struct trace_sample *sample,
                       struct stack_storage *storage);

/* What the kernel said of the capture. */
struct ibs_setup {
    struct ibs_message asked;
    ARRAY(struct node_memory_message) memory;
};

/* One pass over the file; free(setup.memory.items) releases it. */
struct ibs_setup ibs_setup_of(struct trace *trace);

/* Or NODE_UNKNOWN. */
u16 ibs_node_of_memory(const struct trace *trace, const struct ibs_setup *setup, u64 physical);
u16 ibs_node_of_cpu(const struct trace *trace, u16 cpu);

struct ibs_name {
    const char *key, *phrase; /* "remote_dram", "remote DRAM" */
};

extern const struct ibs_name ibs_source_names[IBS_SOURCE_COUNT], ibs_tlb_names[IBS_TLB_COUNT];
