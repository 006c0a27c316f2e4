/* The processors whose clock, prefetchers and energy meters we know. No CPUID bit is enough. */
#pragma once

#include "lib/cpuid.h"

enum clock_design {
    CLOCK_UNKNOWN,
    CLOCK_INTEL, /* ratios of 100 MHz, and no voltage in the request */
    CLOCK_XEON,  /* the same, but firmware may keep it for itself */
    CLOCK_K10,
    CLOCK_ZEN,
    CLOCK_ZEN5,
};

enum prefetch_design {
    PREFETCH_UNKNOWN,
    PREFETCH_CORE_2,
    PREFETCH_NEHALEM, /* and every P-core since */
    PREFETCH_GOLDMONT,
    PREFETCH_GRACEMONT,
    PREFETCH_ZEN3,
    PREFETCH_DESIGN_COUNT,
};

enum meter_design {
    METERS_UNKNOWN,
    METERS_INTEL,
    METERS_OLDER_XEON, /* DRAM has a unit of its own, which no register states */
    METERS_ZEN,
};

struct part_design {
    const char *name; /* as in lib/pmu/models.h; NULL for a part that is not listed there */
    enum clock_design clock;
    enum prefetch_design prefetch;
    enum meter_design meters;
    u32 hwp_step_khz; /* 0 where it is unknown */
};

/* Of the kind of core that gave this CPUID. */
struct part_design part_design_of(const struct cpuid_table *cpuid);
