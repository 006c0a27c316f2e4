#include "lib/pmu/placement.h"

#include "lib/pmu/constraints.h"
#include "lib/pmu/events.h"
#include "lib/pmu/second_register.h"

#define FIRST_NORTHBRIDGE_SELECT 0xe0

/* A core's clock may run at twice the rate of the TSC, and Zen 5 does 96 FLOPs a cycle. */
#define MOST_EVENTS_A_TICK        16
#define MOST_PAIRED_EVENTS_A_TICK 256

static u32 general_counters_for(const struct pmu_caps *caps, u64 code)
{
    if (caps->design == DESIGN_INTEL && !(code & CODE_SELECT))
        return 0;
    return caps->general & pmu_wired_counters(caps->rules, code);
}

static u32 fixed_counters_for(const struct pmu_caps *caps, u64 code)
{
    if (code == CODE_INSTRUCTIONS || (code == CODE_PREC_DIST && caps->rules == RULES_ICE_LAKE))
        code = CODE_OF_FIXED(0);
    else if (code == CODE_INTEL_CYCLES)
        code = CODE_OF_FIXED(1);
    for (u32 rest = caps->fixed; rest; rest &= rest - 1) {
        if (code == CODE_OF_FIXED(__builtin_ctz(rest)))
            return rest & -rest;
    }
    return 0;
}

u64 pmu_counters_for(const struct pmu_caps *caps, u64 code)
{
    if (!code || code & ~caps->code_bits ||
        (pmu_needs_second_register(caps->rules, code) && !second_register_bits(caps->rules, code)))
        return 0;
    return (u64)fixed_counters_for(caps, code) << FIRST_FIXED_COUNTER |
           general_counters_for(caps, code);
}

bool pmu_needs_pair(const struct pmu_caps *caps, u64 code)
{
    return caps->rules == RULES_ZEN &&
           (code & (CODE_SELECT | CODE_SELECT_HIGH)) == ZEN_SELECT_FLOPS;
}

bool pmu_counts_for_package(const struct pmu_caps *caps, u64 code)
{
    return caps->design == DESIGN_AMD_LEGACY && caps->rules == RULES_NONE &&
           (code & CODE_SELECT) >= FIRST_NORTHBRIDGE_SELECT;
}

u64 pmu_most_events_a_tick(const struct pmu_caps *caps, u64 code)
{
    return pmu_needs_pair(caps, code) ? MOST_PAIRED_EVENTS_A_TICK : MOST_EVENTS_A_TICK;
}

static bool take_counter(const struct pmu_caps *caps, u64 code, u64 choices, u64 *free, u8 *counter)
{
    bool pairs = pmu_needs_pair(caps, code);
    u64 usable = choices & *free & (pairs ? *free >> 1 : UINT64_MAX);
    u64 fixed = usable >> FIRST_FIXED_COUNTER << FIRST_FIXED_COUNTER;

    if (!usable)
        return false;
    *counter = (u8)__builtin_ctzll(fixed ? fixed : usable);
    *free &= ~(BIT(*counter) | (pairs ? BIT(*counter + 1) : 0));
    return true;
}

bool pmu_place(const struct pmu_caps *caps, const u64 *codes, const u64 *choices, size_t count,
               u8 *counters)
{
    u64 free = pmu_counters(caps);

    /* Those with the least choice go first. */
    for (unsigned breadth = 0; breadth <= pmu_counter_count(pmu_counters(caps)); breadth++) {
        for (size_t i = 0; i < count; i++) {
            if (pmu_counter_count(choices[i]) == breadth &&
                !take_counter(caps, codes[i], choices[i], &free, &counters[i]))
                return false;
        }
    }
    return true;
}
