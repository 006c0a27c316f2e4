/* What one CPU's performance counters can do, according to its CPUID. */
#pragma once

#include "lib/pmu/models.h"

/*
 * An event's code is its counter's control register, less the bits that say when to count. The
 * layout is the same on both vendors.
 */
#define CODE_SELECT      ((u64)0xff)
#define CODE_UNIT_MASK   ((u64)0xff << 8)
#define CODE_EDGE        BIT(18)
#define CODE_ANY_THREAD  BIT(21)
#define CODE_INVERT      BIT(23)
#define CODE_THRESHOLD   ((u64)0xff << 24)
#define CODE_SELECT_HIGH ((u64)0xf << 32) /* AMD */
#define CODE_EQUAL       BIT(36)          /* Intel, from version 6, as is the next */
#define CODE_UNIT_MASK_2 ((u64)0xff << 40)

#define CONTROL_USER      BIT(16)
#define CONTROL_KERNEL    BIT(17)
#define CONTROL_INTERRUPT BIT(20)
#define CONTROL_ENABLE    BIT(22)
#define CONTROL_ADAPTIVE  BIT(34) /* Intel: its PEBS records have the chosen groups */

/* Counters are numbered as in Intel's global registers: general ones from 0, fixed from here. */
#define FIRST_FIXED_COUNTER 32

/* Intel's first ranges of registers end at so many general counters. Version 6 has another. */
#define COUNTERS_IN_OLD_RANGES 8
#define NEW_RANGE_VERSION      6

enum pmu_design {
    DESIGN_NONE,
    DESIGN_INTEL,
    DESIGN_AMD_LEGACY, /* no CPUID bit tells of it, so only a trial proves that it is there */
    DESIGN_AMD_EXTENDED,
    DESIGN_AMD_V2,
};

struct pmu_caps {
    enum pmu_design design;
    u8 version;         /* Intel's */
    u32 general, fixed; /* a bit for each counter */
    u8 general_width, fixed_width;
    u32 architectural_events; /* Intel's that exist, by their bit in CPUID */
    u64 code_bits;            /* the CODE_* fields that exist */
    bool has_capability_msr;  /* which says whether general counters take full-width writes */
    bool has_debug_store;     /* in its 64-bit form: PEBS writes there */

    struct cpu_identity cpu;
    const struct pmu_model *model; /* or NULL */
    bool is_hybrid;
    enum core_kind core;
    enum event_set events;
    enum rule_set rules;
    enum pebs_design pebs_design;
};

struct pmu_caps pmu_caps_of(const struct cpuid_table *cpuid);

/* Whether there are registers that enable and acknowledge all counters at once. */
static inline bool pmu_has_global_control(const struct pmu_caps *caps)
{
    return caps->design == DESIGN_AMD_V2 || caps->version >= 2;
}

/* Every counter, by number. */
static inline u64 pmu_counters(const struct pmu_caps *caps)
{
    return (u64)caps->fixed << FIRST_FIXED_COUNTER | caps->general;
}

static inline void pmu_leave_out(struct pmu_caps *caps, u64 counters)
{
    caps->general &= ~(u32)counters;
    caps->fixed &= ~(u32)(counters >> FIRST_FIXED_COUNTER);
}

static inline unsigned pmu_counter_count(u64 counters)
{
    unsigned count = 0;

    for (; counters; counters &= counters - 1)
        count++;
    return count;
}
