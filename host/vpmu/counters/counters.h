/*
 * The counters of either vendor. They are lazy: execution only adds to the CPU's event totals, and
 * a counter takes its share when it is read, when the ring changes, or when it may have overflowed.
 */
#pragma once

#include "host/vpmu/counters/events.h"
#include "host/vpmu/counters/slots.h"

struct cpu;

enum {
    GENERAL_LIMIT = 10,
    FIXED_LIMIT = 7,
    SLOTS_INDEX = 3,      /* among the fixed counters */
    FIRST_FIXED_BIT = 32, /* in the global registers */
};

#define GLOBAL_METRICS         BIT(48)
#define STATUS_TOPA_PMI        BIT(55)
#define STATUS_COUNTERS_FROZEN BIT(59)
#define STATUS_PEBS            BIT(62)
#define DEBUG_FREEZE_ON_PMI    BIT(12)

struct counter {
    u64 value;
    u64 select; /* a fixed counter's is made up from its control bits */
    enum event event;
    u64 seen; /* the event's total when `value` was last brought up to date */
};

struct counters {
    u64 present; /* a bit each, as in the global registers */
    struct counter general[GENERAL_LIMIT], fixed[FIXED_LIMIT];
    u64 enabled; /* by their own control; likewise */
    u64 global_control, global_status;
    u64 fixed_control, debug_control;
    u64 second[NO_SECOND_REGISTER];
    struct metrics metrics;
};

#define for_each_bit(bit, mask)                                                                    \
    for (u64 rest = (mask), bit; rest && ((bit) = (u64)__builtin_ctzll(rest), true);               \
         rest &= rest - 1)

static inline struct counter *counter_at(struct counters *counters, u64 bit)
{
    return bit < FIRST_FIXED_BIT ? &counters->general[bit]
                                 : &counters->fixed[bit - FIRST_FIXED_BIT];
}

void counters_reset(struct cpu *cpu);

/*
 * Charges the events so far, and raises any overflow. Call it before a setting or the ring changes.
 */
void counters_catch_up(struct cpu *cpu);
/* Asks to be woken for the next overflow. Call it after. */
void counters_plan(struct cpu *cpu);

/* `bit` is the counter's place in the global registers. What the model lacks counts nothing. */
void counters_select(struct cpu *cpu, unsigned bit, u64 select);

static inline bool counters_have(const struct counters *counters, u64 bit)
{
    return bit < 2 * (u64)FIRST_FIXED_BIT && counters->present & BIT(bit);
}

bool counters_need_model(struct cpu *cpu);

/* For rdpmc. False if there is no such counter. */
bool counters_read_by_index(struct cpu *cpu, u32 index, u64 *value);

/* Sets `status` in the global status register and interrupts through LVTPC. */
void counters_raise_pmi(struct cpu *cpu, u64 status);
