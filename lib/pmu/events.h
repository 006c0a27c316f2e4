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

/* Only a fixed counter counts these. Intel's event lists give them such codes, and so does perf. */
#define CODE_INTEL_REF_CYCLES 0x0300
#define CODE_INTEL_SLOTS      0x0400

struct generic_names {
    const char *name;
    const char *alias; /* or NULL */
};

extern const struct generic_names generic_names[GENERIC_EVENT_COUNT];

/* 0 if this CPU has no such event. */
u64 pmu_generic_code(const struct pmu_caps *caps, enum generic_event event);
