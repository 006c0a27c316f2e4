#include "host/trace/precise.h"

#include <string.h>

#include "host/trace/pebs.h"
#include "lib/wire/counters.h"

/* How many calls deep the program may have gone before the NMI arrived, and how many returns up. */
#define SKID_CALLS   (PRECISE_LATER_FRAMES - 1)
#define SKID_RETURNS 2

const struct data_name data_source_names[DATA_SOURCE_COUNT] = {
    [DATA_SOURCE_NONE] = {"none", "no access"},
    [DATA_SOURCE_L1] = {"l1", "L1"},
    [DATA_SOURCE_PENDING] = {"pending", "a miss already pending"},
    [DATA_SOURCE_L2] = {"l2", "L2"},
    [DATA_SOURCE_L3] = {"l3", "L3 or another core"},
    [DATA_SOURCE_NEAR_CACHE] = {"near_cache", "cache of another core complex"},
    [DATA_SOURCE_REMOTE_CACHE] = {"remote_cache", "remote cache"},
    [DATA_SOURCE_DRAM] = {"local_dram", "local DRAM"},
    [DATA_SOURCE_REMOTE_DRAM] = {"remote_dram", "remote DRAM"},
    [DATA_SOURCE_SLOW_MEMORY] = {"slow_memory", "persistent or extension memory"},
    [DATA_SOURCE_IO] = {"io", "I/O"},
    [DATA_SOURCE_UNCACHED] = {"uncached", "uncached memory"},
    [DATA_SOURCE_STORE_MISS] = {"store_miss", "a store beyond L2"},
    [DATA_SOURCE_UNKNOWN] = {"unknown", "unknown"},
    [DATA_SOURCE_STORE_L1_MISS] = {"store_l1_miss", "a store beyond L1"},
    [DATA_SOURCE_MEMORY_CACHE] = {"memory_cache", "the cache beside memory"},
};

const struct data_name tlb_result_names[TLB_COUNT] = {
    [TLB_UNKNOWN] = {"unknown", "unknown"},  [TLB_L1_HIT] = {"l1_hit", "L1 TLB hit"},
    [TLB_L2_HIT] = {"l2_hit", "L2 TLB hit"}, [TLB_MISS] = {"miss", "page walk"},
    [TLB_HIT] = {"hit", "TLB hit"},
};

static bool is_of_pebs(const struct trace_event *event)
{
    return event->kind == EVENT_COUNTER && event->precision;
}

bool event_is_precise(const struct trace_event *event)
{
    return event->kind == EVENT_IBS_OP || event->kind == EVENT_IBS_FETCH || is_of_pebs(event);
}

bool event_has_accesses(const struct trace_event *event)
{
    return event->kind == EVENT_IBS_OP || (is_of_pebs(event) && event->has_accesses);
}

bool trace_has_precise(const struct trace *trace)
{
    for (size_t i = 0; i < MAX_EVENTS; i++) {
        if (event_is_precise(&trace->events[i]))
            return true;
    }
    return false;
}

bool trace_has_memory_samples(const struct trace *trace)
{
    for (size_t i = 0; i < MAX_EVENTS; i++) {
        if (event_has_accesses(&trace->events[i]) || trace->events[i].kind == EVENT_IBS_FETCH)
            return true;
    }
    return false;
}

bool trace_sampled_op(const struct trace *trace, const struct trace_sample *sample,
                      struct sampled_op *op)
{
    if (!is_of_pebs(&trace->events[sample->event]))
        return trace_ibs_op(trace, sample, op);
    if (sample->value_count < PRECISE_BASIC_COUNT)
        return false;

    const struct trace_cpu *cpu = trace_cpu_or_another(trace, sample->cpu);
    bool is_of_access =
        trace->events[sample->event].has_accesses && sample->value_count >= PRECISE_ACCESS_COUNT;

    *op = (struct sampled_op){.rip = sample->values[PRECISE_IP], .has_rip = true};
    if (is_of_access && cpu)
        pebs_decode_access(op, cpu->pebs, sample->values);
    return true;
}

u64 sampled_address(const struct trace *trace, const struct trace_sample *sample)
{
    struct sampled_op op;
    struct ibs_fetch fetch;

    if (trace_sampled_op(trace, sample, &op))
        return op.rip;
    return trace_ibs_fetch(trace, sample, &fetch) ? fetch.linear : 0;
}

static bool share_function(const struct place *one, const struct place *other)
{
    return one && other && place_function(one) == place_function(other);
}

/* How many frames from the leaf the sampled one replaces, and whether the rest are its callers. */
struct fit {
    size_t replaced;
    bool is_sure;
};

/* Where the function is not on the stack, it has returned: most likely to the frame on top. */
static struct fit fit_to_later_stack(const struct stack *stack, const struct place *sampled,
                                     bool in_kernel)
{
    size_t first = in_kernel ? 0 : stack->kernel_depth;
    size_t end = in_kernel ? stack->kernel_depth : stack->depth;

    for (size_t i = first; i < end && i <= first + SKID_CALLS; i++) {
        if (share_function(stack->places[i], sampled))
            return (struct fit){i + 1, true};
    }
    return (struct fit){stack->end == STACK_NOT_WALKED ? stack->depth : first, false};
}

static const struct place *later_place(struct trace *trace, const struct trace_sample *sample,
                                       size_t index)
{
    const struct stack later = {.depth = PRECISE_LATER_FRAMES,
                                .addresses = &sample->values[PRECISE_LATER]};

    return later.addresses[index]
               ? trace_place(trace, sample->thread, stack_instruction(&later, index), sample->time)
               : NULL;
}

/*
 * The registers were the sampled instruction's, but the return addresses were read later. They
 * stand if its frame was still there, or had been left for a caller's with no call under way.
 */
static struct fit fit_to_own_stack(struct trace *trace, const struct trace_sample *sample)
{
    const struct stack *stack = &sample->stack;
    struct fit fit = {.replaced = stack->depth != 0};

    for (size_t i = 0; stack->depth && i <= SKID_CALLS; i++)
        fit.is_sure =
            fit.is_sure || share_function(later_place(trace, sample, i), stack->places[0]);
    for (size_t i = 1; i < stack->depth && i <= SKID_RETURNS; i++)
        fit.is_sure =
            fit.is_sure || share_function(later_place(trace, sample, 0), stack->places[i]);
    return fit;
}

void precise_fit_stack(struct trace *trace, struct trace_sample *sample,
                       struct stack_storage *storage)
{
    struct stack *stack = &sample->stack;
    u64 address = sample->value_count ? sampled_address(trace, sample) : 0;
    bool in_kernel = address >= KERNEL_HALF_START;
    const struct place *place =
        address ? trace_place(trace, sample->thread, address, sample->time) : NULL;

    if (!place || (in_kernel && trace->run.user_stacks_only))
        return;

    bool is_own = is_of_pebs(&trace->events[sample->event]) && sample->values[PRECISE_LATER];
    struct fit fit =
        is_own ? fit_to_own_stack(trace, sample) : fit_to_later_stack(stack, place, in_kernel);
    size_t kept = MIN(stack->depth - fit.replaced, SAMPLE_MAX_DEPTH - 1);

    memmove(storage->addresses + 1, stack->addresses + fit.replaced, kept * sizeof(u64));
    memmove(storage->places + 1, stack->places + fit.replaced, kept * sizeof(void *));
    storage->addresses[0] = address;
    storage->places[0] = place;
    stack->addresses = storage->addresses;
    stack->depth = (u16)(kept + 1);
    stack->kernel_depth =
        (u16)(in_kernel + MIN(stack->kernel_depth - MIN(stack->kernel_depth, fit.replaced), kept));
    if (!fit.is_sure && stack->end != STACK_NOT_WALKED)
        stack->end = STACK_MOVED_ON;
}
