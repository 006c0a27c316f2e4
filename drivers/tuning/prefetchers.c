#include "drivers/tuning/prefetchers.h"

#include "arch/msr.h"
#include "drivers/tuning/parts.h"
#include "lib/wire/power.h"

#define MSR_INTEL_PREFETCH 0x1a4
#define MSR_AMD_PREFETCH   0xc0000108

#define LEAF_AMD_FEATURES_2  0x80000021
#define HAS_PREFETCH_CONTROL BIT(13)

/* A set bit turns one off. */
static const struct switches {
    u32 msr;
    u64 bits[PREFETCHER_COUNT];
} designs[PREFETCH_DESIGN_COUNT] = {
    [PREFETCH_CORE_2] = {MSR_MISC_ENABLE,
                         {[PREFETCHER_L2_STREAM] = BIT(9),
                          [PREFETCHER_L2_ADJACENT] = BIT(19),
                          [PREFETCHER_L1_STREAM] = BIT(37),
                          [PREFETCHER_L1_STRIDE] = BIT(39)}},
    [PREFETCH_NEHALEM] = {MSR_INTEL_PREFETCH,
                          {[PREFETCHER_L2_STREAM] = BIT(0),
                           [PREFETCHER_L2_ADJACENT] = BIT(1),
                           [PREFETCHER_L1_STREAM] = BIT(2),
                           [PREFETCHER_L1_STRIDE] = BIT(3)}},
    [PREFETCH_GOLDMONT] = {MSR_INTEL_PREFETCH,
                           {[PREFETCHER_L2_STREAM] = BIT(0), [PREFETCHER_L1_STREAM] = BIT(2)}},
    [PREFETCH_GRACEMONT] = {MSR_INTEL_PREFETCH,
                            {[PREFETCHER_L2_STREAM] = BIT(0),
                             [PREFETCHER_L1_STREAM] = BIT(2),
                             [PREFETCHER_L1_STRIDE] = BIT(3)}},
    [PREFETCH_ZEN3] = {MSR_AMD_PREFETCH,
                       {[PREFETCHER_L1_STREAM] = BIT(0),
                        [PREFETCHER_L1_STRIDE] = BIT(1),
                        [PREFETCHER_L1_REGION] = BIT(2),
                        [PREFETCHER_L2_STREAM] = BIT(3),
                        [PREFETCHER_UP_DOWN] = BIT(5)}},
};

static const struct switches *switches_of(const struct cpuid_table *cpuid)
{
    enum prefetch_design design = part_design_of(cpuid).prefetch;

    if (design == PREFETCH_ZEN3 &&
        !(cpuid_get(cpuid, LEAF_AMD_FEATURES_2, 0).eax & HAS_PREFETCH_CONTROL))
        design = PREFETCH_UNKNOWN;
    return &designs[design];
}

u64 prefetchers_known(const struct cpuid_table *cpuid)
{
    const struct switches *switches = switches_of(cpuid);
    u64 known = 0;

    for (size_t i = 0; i < PREFETCHER_COUNT; i++)
        known |= switches->bits[i] ? BIT(i) : 0;
    return known;
}

struct msr_edit prefetchers_plan(const struct cpuid_table *cpuid, u64 on)
{
    const struct switches *switches = switches_of(cpuid);
    struct msr_edit edit = {.msr = switches->msr};

    for (size_t i = 0; i < PREFETCHER_COUNT; i++) {
        edit.mask |= switches->bits[i];
        edit.bits |= on & BIT(i) ? 0 : switches->bits[i];
    }
    return edit;
}
