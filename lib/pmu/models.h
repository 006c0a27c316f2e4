/* The processors whose own events we know. Any other has just the architectural ones. */
#pragma once

#include "lib/cpuid.h"

/* A part that is not hybrid has only the first kind. */
enum core_kind {
    CORE_MAIN,
    CORE_EFFICIENT,
    CORE_KIND_COUNT,
};

#define ALL_CORE_KINDS (BIT(CORE_KIND_COUNT) - 1)

/* Cores that agree on the codes of the generic events. */
enum event_set {
    EVENTS_INTEL, /* the architectural ones */
    EVENTS_HASWELL,
    EVENTS_SKYLAKE,
    EVENTS_GOLDEN_COVE,
    EVENTS_LION_COVE,
    EVENTS_GRACEMONT, /* and later Atoms */
    EVENTS_AMD,       /* before Zen */
    EVENTS_ZEN1,
    EVENTS_ZEN2, /* and later */
    EVENT_SET_COUNT,
};

/* Cores that agree on which counters take which events: see constraints.h. */
enum rule_set {
    RULES_NONE,
    RULES_UNKNOWN_INTEL,
    RULES_CORE_2, /* and Yonah */
    RULES_NEHALEM,
    RULES_SANDY_BRIDGE, /* to Broadwell */
    RULES_SKYLAKE,
    RULES_ICE_LAKE,
    RULES_GOLDEN_COVE,
    RULES_LION_COVE,
    RULES_ATOM,
    RULES_BULLDOZER,
    RULES_ZEN,
    RULE_SET_COUNT,
};

/* Cores that agree on PEBS: see pebs.h. The P-cores are in order of age. */
enum pebs_design {
    PEBS_UNKNOWN,
    PEBS_NEHALEM, /* and Westmere */
    PEBS_SANDY_BRIDGE,
    PEBS_IVY_BRIDGE,
    PEBS_HASWELL, /* and Broadwell */
    PEBS_SKYLAKE,
    PEBS_ICE_LAKE,
    PEBS_GOLDEN_COVE,
    PEBS_REDWOOD_COVE,
    PEBS_LION_COVE,
    PEBS_SILVERMONT,
    PEBS_GOLDMONT,
    PEBS_TREMONT,
    PEBS_GRACEMONT,
    PEBS_CRESTMONT, /* and later Atoms */
    PEBS_DESIGN_COUNT,
};

#define MAX_MODEL_RANGES 8

struct pmu_model {
    const char *name; /* as `image --cpu` takes it */
    enum cpu_vendor vendor;
    u8 family;
    struct model_range {
        u8 first, last; /* a `last` of 0 ends the list */
    } models[MAX_MODEL_RANGES];
    struct {
        enum event_set events;
        enum rule_set rules;
        enum pebs_design pebs;
        const char *libpfm; /* names of its table, best first, separated by spaces; or NULL */
    } cores[CORE_KIND_COUNT];
};

/* Ends in {0}. */
extern const struct pmu_model pmu_models[];

/* NULL for a processor that is not listed. */
const struct pmu_model *pmu_model_of(const struct cpu_identity *cpu);
