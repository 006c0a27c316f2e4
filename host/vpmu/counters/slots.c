#include "host/vpmu/counters/slots.h"

#include "host/vpmu/cpu.h"
#include "host/vpmu/model/predictor.h"
#include "host/vpmu/report.h"

enum {
    LEVEL_1_METRICS = 4,
    WHOLE = 255,
    SKYMONT_FIXED_COUNTERS = 0x70,
};

static const enum event metric_events[METRIC_COUNT] = {
    EVENT_RETIRED_SLOTS, EVENT_WASTED_SLOTS, EVENT_FRONT_END_SLOTS, EVENT_BACK_END_SLOTS,
    EVENT_NEVER,         EVENT_WASTED_SLOTS, EVENT_FRONT_END_SLOTS, EVENT_MEMORY_SLOTS,
};

static u64 width_of(const struct core *core)
{
    if (core->design == CORE_LION_COVE || core->fixed & SKYMONT_FIXED_COUNTERS)
        return WIDEST_CORE;
    if (core->design & (CORE_GOLDEN_COVE | CORE_ZEN))
        return 6;
    return core->design == CORE_ATOM ? 5 : 4;
}

static void derive_events(u64 *events, u64 width)
{
    u64 retired = events[EVENT_INSTRUCTIONS];

    events[EVENT_RECOVERY_CYCLES] = events[EVENT_BRANCH_MISSES] * MISPREDICTION_CYCLES;
    events[EVENT_STARVED_CYCLES] = events[EVENT_FRONT_END_STALLS] - events[EVENT_RECOVERY_CYCLES];
    events[EVENT_STALL_CYCLES] = events[EVENT_FRONT_END_STALLS] + events[EVENT_BACK_END_STALLS];
    events[EVENT_SLOTS] = width * events[EVENT_CYCLES];
    events[EVENT_RETIRED_SLOTS] = retired;
    events[EVENT_WASTED_SLOTS] = width * events[EVENT_RECOVERY_CYCLES];
    events[EVENT_DISPATCHED_SLOTS] = retired + events[EVENT_WASTED_SLOTS];
    events[EVENT_FRONT_END_SLOTS] = width * events[EVENT_STARVED_CYCLES];
    events[EVENT_MEMORY_SLOTS] = width * events[EVENT_BACK_END_STALLS];
    events[EVENT_CORE_SLOTS] = (width - 1) * retired;
    events[EVENT_BACK_END_SLOTS] = events[EVENT_MEMORY_SLOTS] + events[EVENT_CORE_SLOTS];
    events[EVENT_BACK_END_CYCLES] = events[EVENT_BACK_END_SLOTS] / width;
}

void slots_catch_up(struct cpu *cpu, bool metrics_count)
{
    u64 *slots = cpu->counters.metrics.slots;

    for (size_t i = 0; metrics_count && i < METRIC_COUNT; i++)
        slots[i] -= cpu->events[metric_events[i]];
    derive_events(cpu->events, width_of(cpu_core(cpu)));
    for (size_t i = 0; metrics_count && i < METRIC_COUNT; i++)
        slots[i] += cpu->events[metric_events[i]];
}

static u64 share_of(u64 part, u64 whole)
{
    return whole ? lesser((part * WHOLE + whole / 2) / whole, WHOLE) : 0;
}

/* Level 1 is rounded as a running sum, so that its bytes add up to the whole. */
u64 metrics_read(struct cpu *cpu, u32 index)
{
    const struct metrics *metrics = &cpu->counters.metrics;
    u64 whole = 0, before = 0, value = 0;

    (void)index;
    if (metrics->is_stale)
        violation(cpu->index, "PERF_METRICS is read, but was not written after fixed counter 3");
    for (size_t i = 0; i < LEVEL_1_METRICS; i++)
        whole += metrics->slots[i];
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        before = i < LEVEL_1_METRICS ? before : 0;
        value |= (share_of(before + metrics->slots[i], whole) - share_of(before, whole)) << 8 * i;
        before += metrics->slots[i];
    }
    return value;
}

refusal metrics_write(struct cpu *cpu, u32 index, u64 value)
{
    struct metrics *metrics = &cpu->counters.metrics;

    (void)index;
    for (size_t i = 0; i < METRIC_COUNT; i++)
        metrics->slots[i] = cpu->counters.fixed[SLOTS_INDEX].value * (u8)(value >> 8 * i) / WHOLE;
    metrics->is_stale = false;
    return NULL;
}
