#include "host/trace/ibs.h"

#define MAX_NODE_RANGES 1024

struct ibs_caps trace_ibs_caps(const struct trace *trace, u16 cpu)
{
    const struct trace_cpu *known = trace_cpu_or_another(trace, cpu);

    return known ? known->ibs : (struct ibs_caps){.presence = IBS_ABSENT};
}

static bool is_decodable(const struct trace *trace, const struct trace_sample *sample,
                         enum event_kind kind, size_t least_values, struct ibs_caps *caps)
{
    if (trace->events[sample->event].kind != kind || sample->value_count < least_values)
        return false;
    *caps = trace_ibs_caps(trace, sample->cpu);
    return caps->presence == IBS_PRESENT;
}

bool trace_ibs_op(const struct trace *trace, const struct trace_sample *sample,
                  struct sampled_op *op)
{
    struct ibs_caps caps;

    if (!is_decodable(trace, sample, EVENT_IBS_OP, IBS_OP_BASIC_COUNT, &caps))
        return false;
    *op = ibs_decode_op(&caps, sample->values, sample->value_count);
    return true;
}

bool trace_ibs_fetch(const struct trace *trace, const struct trace_sample *sample,
                     struct ibs_fetch *fetch)
{
    struct ibs_caps caps;

    if (!is_decodable(trace, sample, EVENT_IBS_FETCH, IBS_FETCH_BASIC_COUNT, &caps))
        return false;
    *fetch = ibs_decode_fetch(&caps, sample->values);
    return !fetch->is_void;
}

static void take_setup(void *context, const struct frame *frame)
{
    struct ibs_setup *setup = context;
    struct node_memory_message range;

    if (frame->type == ibs_layout.type)
        message_decode(&ibs_layout, frame, &setup->asked);
    if (!message_decode(&node_memory_layout, frame, &range) || range.node >= MAX_CPUS ||
        setup->memory.count == MAX_NODE_RANGES)
        return;
    for (size_t i = 0; i < setup->memory.count; i++) {
        if (setup->memory.items[i].start == range.start)
            return; /* a one-way link repeats it */
    }
    *array_push(&setup->memory) = range;
}

struct ibs_setup ibs_setup_of(struct trace *trace)
{
    struct ibs_setup setup = {0};

    trace_each_frame(trace, take_setup, &setup);
    return setup;
}

u16 ibs_node_of_memory(const struct trace *trace, const struct ibs_setup *setup, u64 physical)
{
    for (size_t i = 0; i < setup->memory.count; i++) {
        const struct node_memory_message *range = &setup->memory.items[i];

        if (physical - range->start < range->size)
            return (u16)range->node;
    }
    return trace->run.node_count == 1 ? 0 : NODE_UNKNOWN;
}

u16 ibs_node_of_cpu(const struct trace *trace, u16 cpu)
{
    return cpu < MAX_CPUS && trace->cpus[cpu] ? (u16)trace->cpus[cpu]->node : NODE_UNKNOWN;
}
