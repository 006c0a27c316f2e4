/*
 * Pipeline slots, and Intel's PERF_METRICS. The core is as wide as the part that it plays, but
 * retires one instruction a cycle, as if each needed the last: the other slots are core bound.
 */
#pragma once

#include "host/vpmu/registers.h"

#define WIDEST_CORE 8

enum {
    METRIC_COUNT = 8,
};

struct metrics {
    u64 slots[METRIC_COUNT];
    bool is_stale; /* the counter of slots has been written since they were */
};

/* Brings the events from EVENT_SLOTS on up to date; and the metrics, if they count. */
void slots_catch_up(struct cpu *cpu, bool metrics_count);

u64 metrics_read(struct cpu *cpu, u32 index);
refusal metrics_write(struct cpu *cpu, u32 index, u64 value);
