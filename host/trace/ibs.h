/* IBS samples in a trace, decoded for the CPU that took them. */
#pragma once

#include "host/trace/samples.h"
#include "lib/ibs/decode.h"
#include "lib/wire/ibs.h"

#define NODE_UNKNOWN UINT16_MAX

/* Those of another CPU if this one's description is missing. */
struct ibs_caps trace_ibs_caps(const struct trace *trace, u16 cpu);

/* False for a sample of another kind, or one that cannot be decoded. */
bool trace_ibs_op(const struct trace *trace, const struct trace_sample *sample,
                  struct sampled_op *op);
bool trace_ibs_fetch(const struct trace *trace, const struct trace_sample *sample,
                     struct ibs_fetch *fetch);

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
