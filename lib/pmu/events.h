/* perf's generic events, and their codes on each kind of core. */
#pragma once

#include "lib/pmu/caps.h"

/* Jobs carry these numbers: add at the end. */
enum generic_event {
    GENERIC_NONE,
    GENERIC_CYCLES,
    GENERIC_INSTRUCTIONS,
    GENERIC_BUS_CYCLES,
    GENERIC_CACHE_REFERENCES,
    GENERIC_CACHE_MISSES,
    GENERIC_BRANCHES,
    GENERIC_BRANCH_MISSES,
    GENERIC_REF_CYCLES,
    GENERIC_FRONT_END_STALLS,
    GENERIC_BACK_END_STALLS,
    GENERIC_L1D_LOADS,
    GENERIC_L1D_LOAD_MISSES,
    GENERIC_L1D_STORES,
    GENERIC_L1I_MISSES,
    GENERIC_LLC_LOADS,
    GENERIC_LLC_LOAD_MISSES,
    GENERIC_DTLB_LOADS,
    GENERIC_DTLB_LOAD_MISSES,
    GENERIC_DTLB_STORE_MISSES,
    GENERIC_ITLB_MISSES,
    GENERIC_EVENT_COUNT,
};

#define CODE_INSTRUCTIONS 0x00c0 /* on both vendors */
#define CODE_INTEL_CYCLES 0x003c
#define CODE_PREC_DIST    0x01c0 /* Intel's instructions, evenly sampled */

/* Intel's event lists give a fixed counter's event such a code, and so does perf. */
#define CODE_OF_FIXED(n)      ((u64)((n) + 1) << 8)
#define CODE_INTEL_REF_CYCLES CODE_OF_FIXED(2)
#define CODE_INTEL_SLOTS      CODE_OF_FIXED(3)

struct generic_names {
    const char *name;
    const char *alias; /* or NULL */
};

extern const struct generic_names generic_names[GENERIC_EVENT_COUNT];

/* 0 if this CPU has no such event. */
u64 pmu_generic_code(const struct pmu_caps *caps, enum generic_event event);

/* AAJ80: some Nehalems cannot count retired branch misses. Their code counts executed ones. */
bool pmu_has_stand_in(const struct pmu_caps *caps, enum generic_event event);
