#include "lib/pmu/placement.h"

#include "lib/pmu/events.h"
#include "lib/string.h"

#define ANY_COUNTER      UINT32_MAX
#define FIRST_TWO        0x3
#define FIRST_THREE      0x7
#define FIRST_FOUR       0xf
#define EVEN_COUNTERS    0x55555555
#define FAMILY_BULLDOZER 0x15
#define ZEN_SELECT_FLOPS 0x03

/* The first rule that matches holds. Where the vendors' lists are irregular, these are stricter. */
struct rule {
    u8 first_select, last_select;
    u8 unit_mask; /* or 0 for any */
    u32 counters;
};

/* And Westmere. */
static const struct rule nehalem_rules[] = {
    {0x40, 0x43, 0, FIRST_TWO}, /* references to the L1 data cache */
    {0x48, 0x48, 0, FIRST_TWO}, /* L1D_PEND_MISS */
    {0x4e, 0x4e, 0, FIRST_TWO}, /* L1D_PREFETCH */
    {0x51, 0x51, 0, FIRST_TWO}, /* L1D */
    {0x60, 0x60, 0, BIT(0)},    /* OFFCORE_REQUESTS_OUTSTANDING */
    {0x63, 0x63, 0, FIRST_TWO}, /* CACHE_LOCK_CYCLES */
    {0xb3, 0xb3, 0, BIT(0)},    /* SNOOPQ_REQUESTS_OUTSTANDING */
    {0x00, 0xff, 0, ANY_COUNTER},
};

/* From Sandy Bridge to Broadwell. */
static const struct rule haswell_rules[] = {
    {0x48, 0x48, 0x01, BIT(2)}, /* L1D_PEND_MISS.PENDING */
    {0xa3, 0xa3, 0, BIT(2)},    /* CYCLE_ACTIVITY */
    {0xc0, 0xc0, 0x01, BIT(1)}, /* INST_RETIRED.PREC_DIST */
    {0xcd, 0xcd, 0, BIT(3)},    /* MEM_TRANS_RETIRED */
    {0xd0, 0xd3, 0, FIRST_FOUR}, {0x00, 0xff, 0, ANY_COUNTER},
};

static const struct rule later_intel_rules[] = {
    {0xc0, 0xc0, 0x01, BIT(1)},   /* INST_RETIRED.PREC_DIST */
    {0xa4, 0xa4, 0x04, BIT(0)},   /* TOPDOWN.BAD_SPEC_SLOTS */
    {0xa4, 0xa4, 0x08, BIT(0)},   /* TOPDOWN.BR_MISPREDICT_SLOTS */
    {0xce, 0xce, 0, BIT(0)},      /* AMX_OPS_RETIRED */
    {0x2e, 0x2e, 0, ANY_COUNTER}, /* the architectural events */
    {0x3c, 0x3c, 0, ANY_COUNTER}, {0xc0, 0xc5, 0, ANY_COUNTER}, {0x00, 0xff, 0, FIRST_FOUR},
};

static const struct rule bulldozer_rules[] = {
    {0x00, 0x1f, 0, BIT(3)}, /* the floating-point unit */
    {0x2d, 0x2e, 0, BIT(3)},
    {0xc0, 0xcf, 0, ANY_COUNTER}, /* retirement */
    {0x00, 0xff, 0, FIRST_THREE},
};

static const struct rule zen_rules[] = {
    {ZEN_SELECT_FLOPS, ZEN_SELECT_FLOPS, 0, EVEN_COUNTERS},
    {0x00, 0xff, 0, ANY_COUNTER},
};

static const struct rule no_rules[] = {{0x00, 0xff, 0, ANY_COUNTER}};

/* By the start of its name, which leaves out "-ep". */
static bool is_model(const struct pmu_caps *caps, const char *name)
{
    return caps->model && strlen(caps->model->name) >= strlen(name) &&
           memcmp(caps->model->name, name, strlen(name)) == 0;
}

static const struct rule *rules_of(const struct pmu_caps *caps)
{
    if (is_model(caps, "nehalem") || is_model(caps, "westmere"))
        return nehalem_rules;
    if (is_model(caps, "sandybridge") || is_model(caps, "ivybridge"))
        return haswell_rules;
    switch (caps->events) {
    case EVENTS_HASWELL:
        return haswell_rules;
    case EVENTS_GRACEMONT:
        return no_rules;
    case EVENTS_AMD:
        return caps->cpu.family == FAMILY_BULLDOZER ? bulldozer_rules : no_rules;
    case EVENTS_ZEN1:
    case EVENTS_ZEN2:
        return zen_rules;
    default:
        return later_intel_rules;
    }
}

static u32 general_counters_for(const struct pmu_caps *caps, u64 code)
{
    u64 select = code & CODE_SELECT, unit_mask = (code & CODE_UNIT_MASK) >> 8;
    const struct rule *rule = rules_of(caps);

    if (caps->design == DESIGN_INTEL && !select)
        return 0;
    while (select < rule->first_select || select > rule->last_select ||
           (rule->unit_mask && rule->unit_mask != unit_mask))
        rule++;
    return caps->general & rule->counters;
}

static u32 fixed_counters_for(const struct pmu_caps *caps, u64 code)
{
    static const u64 counted_by[] = {CODE_INSTRUCTIONS, CODE_INTEL_CYCLES, CODE_INTEL_REF_CYCLES,
                                     CODE_INTEL_SLOTS};

    /* Intel's lists write the event of fixed counter n as select 0 with unit mask n + 1. */
    for (u64 n = 0; n < ARRAY_SIZE(counted_by); n++) {
        if (code == counted_by[n] || code == (n + 1) << 8)
            return caps->fixed & (u32)BIT(n);
    }
    return 0;
}

u64 pmu_counters_for(const struct pmu_caps *caps, u64 code)
{
    if (code & ~caps->code_bits)
        return 0;
    return (u64)fixed_counters_for(caps, code) << FIRST_FIXED_COUNTER |
           general_counters_for(caps, code);
}

bool pmu_needs_pair(const struct pmu_caps *caps, u64 code)
{
    return rules_of(caps) == zen_rules &&
           (code & (CODE_SELECT | CODE_SELECT_HIGH)) == ZEN_SELECT_FLOPS;
}

static bool take_counter(const struct pmu_caps *caps, u64 code, u64 *free, u8 *counter)
{
    bool pairs = pmu_needs_pair(caps, code);
    u64 usable = pmu_counters_for(caps, code) & *free & (pairs ? *free >> 1 : UINT64_MAX);
    u64 fixed = usable >> FIRST_FIXED_COUNTER << FIRST_FIXED_COUNTER;

    if (!usable)
        return false;
    *counter = (u8)__builtin_ctzll(fixed ? fixed : usable);
    *free &= ~(BIT(*counter) | (pairs ? BIT(*counter + 1) : 0));
    return true;
}

bool pmu_place(const struct pmu_caps *caps, const u64 *codes, size_t count, u8 *counters)
{
    u64 free = pmu_counters(caps);

    /* Those with the least choice go first. */
    for (unsigned choices = 0; choices <= pmu_counter_count(pmu_counters(caps)); choices++) {
        for (size_t i = 0; i < count; i++) {
            if (pmu_counter_count(pmu_counters_for(caps, codes[i])) == choices &&
                !take_counter(caps, codes[i], &free, &counters[i]))
                return false;
        }
    }
    return true;
}
