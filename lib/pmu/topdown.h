/* Which events tell where a core's pipeline slots went. The host has the formulas. */
#pragma once

#include "lib/pmu/caps.h"

/* Traces carry the numbers of both enums: add at the end. */
enum topdown_design {
    TOPDOWN_NONE,
    TOPDOWN_SANDY_BRIDGE, /* to Broadwell */
    TOPDOWN_SKYLAKE,
    TOPDOWN_ICE_LAKE,
    TOPDOWN_ICE_LAKE_METRICS,
    TOPDOWN_GOLDEN_COVE,
    TOPDOWN_GOLDEN_COVE_METRICS,
    TOPDOWN_LION_COVE_METRICS,
    TOPDOWN_TREMONT,
    TOPDOWN_GRACEMONT,
    TOPDOWN_CRESTMONT,
    TOPDOWN_SKYMONT,
    TOPDOWN_ZEN4,
    TOPDOWN_ZEN5,
    TOPDOWN_DESIGN_COUNT,
};

enum topdown_input {
    /* In slots. The first eight are in the order of the bytes of PERF_METRICS. */
    INPUT_RETIRING,
    INPUT_BAD_SPECULATION,
    INPUT_FRONT_END,
    INPUT_BACK_END,
    INPUT_HEAVY,
    INPUT_MISPREDICTS,
    INPUT_FETCH_LATENCY,
    INPUT_MEMORY,
    INPUT_SLOTS,
    INPUT_CORE,
    INPUT_SIBLING,
    INPUT_ISSUED,
    INPUT_DROPPED, /* by the front end, through no fault of its own */

    /* In cycles. */
    INPUT_CYCLES,
    INPUT_RECOVERY,
    INPUT_STARVED, /* the front end delivered nothing */
    INPUT_STALLS,
    INPUT_LOAD_STALLS,
    INPUT_STORE_STALLS,
    INPUT_ONE_PORT,
    INPUT_TWO_PORTS,
    INPUT_REFERENCE,
    INPUT_REFERENCE_ALONE, /* while the SMT sibling was halted */

    /* In occurrences. */
    INPUT_FLUSHES, /* of the pipeline, for any reason */
    INPUT_BRANCH_MISSES,
    INPUT_CLEARS, /* flushes that no branch caused */
    INPUT_INSTRUCTIONS,
    INPUT_FUSED_PAIRS,
    INPUT_COUNT,
};

enum topdown_need {
    NEEDED_NEVER,
    NEEDED_ALWAYS,
    NEEDED_AT_LEVEL_2,
    NEEDED_WITH_SIBLINGS, /* where both threads of a core run the program */
};

struct topdown_event {
    enum topdown_need need; /* NEEDED_NEVER ends a list */
    enum topdown_input input;
    u64 code;
};

#define MOST_METRICS 8

struct topdown_method {
    const char *name;
    unsigned width;        /* slots a cycle */
    unsigned metric_count; /* so many inputs come from PERF_METRICS, with the first event's slots */
    const struct topdown_event *events;
};

extern const struct topdown_method topdown_methods[TOPDOWN_DESIGN_COUNT];

/* `capabilities` is Intel's register of that name, or 0. */
enum topdown_design topdown_design_of(const struct pmu_caps *caps, u64 capabilities);

/* The fixed counter of slots, as a bit. Alder Lake's P-cores have it, though CPUID hides it. */
#define SLOTS_COUNTER BIT(3)
