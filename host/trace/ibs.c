#include "host/trace/ibs.h"

#include <string.h>

/* How many calls deep the program may have gone before the NMI arrived. */
#define SKID_CALLS 3

#define MAX_NODE_RANGES 1024

const struct ibs_name ibs_source_names[IBS_SOURCE_COUNT] = {
    [IBS_SOURCE_NONE] = {"none", "no access"},
    [IBS_SOURCE_L1] = {"l1", "L1"},
    [IBS_SOURCE_PENDING] = {"pending", "a miss already pending"},
    [IBS_SOURCE_L2] = {"l2", "L2"},
    [IBS_SOURCE_L3] = {"l3", "L3 or another core"},
    [IBS_SOURCE_NEAR_CACHE] = {"near_cache", "cache of another core complex"},
    [IBS_SOURCE_REMOTE_CACHE] = {"remote_cache", "remote cache"},
    [IBS_SOURCE_DRAM] = {"local_dram", "local DRAM"},
    [IBS_SOURCE_REMOTE_DRAM] = {"remote_dram", "remote DRAM"},
    [IBS_SOURCE_SLOW_MEMORY] = {"slow_memory", "persistent or extension memory"},
    [IBS_SOURCE_IO] = {"io", "I/O"},
    [IBS_SOURCE_UNCACHED] = {"uncached", "uncached memory"},
    [IBS_SOURCE_STORE_MISS] = {"store_miss", "a store beyond L2"},
    [IBS_SOURCE_UNKNOWN] = {"unknown", "unknown"},
};

const struct ibs_name ibs_tlb_names[IBS_TLB_COUNT] = {
    [IBS_TLB_UNKNOWN] = {"unknown", "unknown"},
    [IBS_TLB_L1_HIT] = {"l1_hit", "L1 TLB hit"},
    [IBS_TLB_L2_HIT] = {"l2_hit", "L2 TLB hit"},
    [IBS_TLB_MISS] = {"miss", "page walk"},
};

bool trace_has_ibs(const struct trace *trace)
{
    for (size_t i = 0; i < MAX_EVENTS; i++) {
        if (trace->events[i].kind == EVENT_IBS_OP || trace->events[i].kind == EVENT_IBS_FETCH)
            return true;
    }
    return false;
}

struct ibs_caps trace_ibs_caps(const struct trace *trace, u16 cpu)
{
    const struct trace_cpu *known = cpu < MAX_CPUS ? trace->cpus[cpu] : NULL;

    for (size_t other = 0; !known && other < MAX_CPUS; other++)
        known = trace->cpus[other];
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

bool trace_ibs_op(const struct trace *trace, const struct trace_sample *sample, struct ibs_op *op)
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

u64 ibs_sampled_address(const struct trace *trace, const struct trace_sample *sample)
{
    struct ibs_op op;
    struct ibs_fetch fetch;

    if (trace_ibs_op(trace, sample, &op))
        return op.rip;
    return trace_ibs_fetch(trace, sample, &fetch) ? fetch.linear : 0;
}

/* How many frames from the leaf the sampled one replaces. None, if its function has returned. */
static size_t frames_replaced(const struct stack *stack, const struct place *sampled,
                              bool in_kernel)
{
    size_t first = in_kernel ? 0 : stack->kernel_depth;
    size_t end = in_kernel ? stack->kernel_depth : stack->depth;

    for (size_t i = first; i < end && i <= first + SKID_CALLS; i++) {
        if (place_function(stack->places[i]) == place_function(sampled))
            return i + 1;
    }
    return stack->end == STACK_NOT_WALKED ? stack->depth : first;
}

void ibs_correct_stack(struct trace *trace, struct trace_sample *sample,
                       struct stack_storage *storage)
{
    struct stack *stack = &sample->stack;
    u64 address = sample->value_count ? ibs_sampled_address(trace, sample) : 0;
    bool in_kernel = address >= KERNEL_HALF_START;
    const struct place *place =
        address ? trace_place(trace, sample->thread, address, sample->time) : NULL;

    if (!place || (in_kernel && trace->run.user_stacks_only))
        return;

    size_t replaced = frames_replaced(stack, place, in_kernel);
    size_t kept = MIN(stack->depth - replaced, SAMPLE_MAX_DEPTH - 1);

    memmove(storage->addresses + 1, stack->addresses + replaced, kept * sizeof(u64));
    memmove(storage->places + 1, stack->places + replaced, kept * sizeof(void *));
    storage->addresses[0] = address;
    storage->places[0] = place;
    stack->addresses = storage->addresses;
    stack->depth = (u16)(kept + 1);
    stack->kernel_depth =
        (u16)(in_kernel + MIN(stack->kernel_depth - MIN(stack->kernel_depth, replaced), kept));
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
