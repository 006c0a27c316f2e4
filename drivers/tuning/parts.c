#include "drivers/tuning/parts.h"

#include "lib/pmu/caps.h"
#include "lib/string.h"

#define BUS_KHZ 100000

/* A step of HWP is given for the P-cores of a hybrid part. On any other core it is BUS_KHZ. */
static const struct part_design parts[] = {
    {"core2", CLOCK_UNKNOWN, PREFETCH_CORE_2, METERS_UNKNOWN, 0},
    {"nehalem", CLOCK_UNKNOWN, PREFETCH_NEHALEM, METERS_UNKNOWN, 0},
    {"westmere", CLOCK_UNKNOWN, PREFETCH_NEHALEM, METERS_UNKNOWN, 0},
    {"westmere-ep", CLOCK_UNKNOWN, PREFETCH_NEHALEM, METERS_UNKNOWN, 0},
    {"sandybridge", CLOCK_INTEL, PREFETCH_NEHALEM, METERS_INTEL, 0},
    {"sandybridge-ep", CLOCK_INTEL, PREFETCH_NEHALEM, METERS_INTEL, 0},
    {"ivybridge", CLOCK_INTEL, PREFETCH_NEHALEM, METERS_INTEL, 0},
    {"ivybridge-ep", CLOCK_INTEL, PREFETCH_NEHALEM, METERS_INTEL, 0},
    {"haswell", CLOCK_INTEL, PREFETCH_NEHALEM, METERS_INTEL, 0},
    {"haswell-ep", CLOCK_INTEL, PREFETCH_NEHALEM, METERS_OLDER_XEON, 0},
    {"broadwell", CLOCK_INTEL, PREFETCH_NEHALEM, METERS_INTEL, 0},
    {"broadwell-ep", CLOCK_XEON, PREFETCH_NEHALEM, METERS_OLDER_XEON, 0},
    {"skylake", CLOCK_INTEL, PREFETCH_NEHALEM, METERS_INTEL, 0},
    {"skylake-sp", CLOCK_XEON, PREFETCH_NEHALEM, METERS_OLDER_XEON, 0},
    {"icelake", CLOCK_INTEL, PREFETCH_NEHALEM, METERS_INTEL, 0},
    {"icelake-sp", CLOCK_XEON, PREFETCH_NEHALEM, METERS_OLDER_XEON, 0},
    {"sapphirerapids", CLOCK_XEON, PREFETCH_NEHALEM, METERS_INTEL, 0},
    {"graniterapids", CLOCK_XEON, PREFETCH_NEHALEM, METERS_UNKNOWN, 0},
    {"alderlake", CLOCK_INTEL, PREFETCH_NEHALEM, METERS_INTEL, 78741},
    {"alderlake-n", CLOCK_INTEL, PREFETCH_GRACEMONT, METERS_INTEL, 0},
    {"meteorlake", CLOCK_INTEL, PREFETCH_NEHALEM, METERS_INTEL, 80000},
    {"lunarlake", CLOCK_INTEL, PREFETCH_NEHALEM, METERS_INTEL, 86957},
    {"arrowlake", CLOCK_INTEL, PREFETCH_NEHALEM, METERS_INTEL, 0},
    {"goldmont", CLOCK_INTEL, PREFETCH_GOLDMONT, METERS_INTEL, 0},
    {"k10", CLOCK_K10, PREFETCH_UNKNOWN, METERS_UNKNOWN, 0},
    {"zen1", CLOCK_ZEN, PREFETCH_UNKNOWN, METERS_ZEN, 0},
    {"zen2", CLOCK_ZEN, PREFETCH_UNKNOWN, METERS_ZEN, 0},
    {"hygon", CLOCK_ZEN, PREFETCH_UNKNOWN, METERS_ZEN, 0},
    {"zen3", CLOCK_ZEN, PREFETCH_ZEN3, METERS_ZEN, 0},
    {"zen4", CLOCK_ZEN, PREFETCH_ZEN3, METERS_ZEN, 0},
    {"zen5", CLOCK_ZEN5, PREFETCH_ZEN3, METERS_ZEN, 0},
};

struct part_design part_design_of(const struct cpuid_table *cpuid)
{
    struct pmu_caps caps = pmu_caps_of(cpuid);
    const struct pmu_model *model = pmu_model_of(&caps.cpu);
    struct part_design design = {.name = model ? model->name : NULL};

    for (size_t i = 0; model && i < ARRAY_SIZE(parts); i++) {
        if (!strcmp(parts[i].name, model->name))
            design = parts[i];
    }
    if (!caps.is_hybrid || caps.core == CORE_EFFICIENT)
        design.hwp_step_khz = BUS_KHZ;
    if (design.prefetch == PREFETCH_NEHALEM && caps.core == CORE_EFFICIENT)
        design.prefetch = PREFETCH_GRACEMONT;
    return design;
}
