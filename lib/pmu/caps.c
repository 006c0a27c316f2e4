#include "lib/pmu/caps.h"

#define LEAF_FEATURES          0x1
#define LEAF_MORE_FEATURES     0x7
#define LEAF_PERFMON           0xa
#define LEAF_CORE_TYPE         0x1a
#define LEAF_PERFMON_BITMAPS   0x23
#define LEAF_EXTENDED_FEATURES 0x80000001
#define LEAF_AMD_PERFMON       0x80000022

#define SUBLEAF_COUNTERS 1
#define SUBLEAF_EVENTS   3

#define HAS_CAPABILITY_MSR    BIT(15)
#define HAS_WIDE_DEBUG_STORE  BIT(2)
#define HAS_DEBUG_STORE       BIT(21)
#define IS_HYBRID             BIT(15)
#define HAS_BITMAP_LEAF       BIT(8)
#define ANY_THREAD_DEPRECATED BIT(15)
#define HAS_UNIT_MASK_2       BIT(0)
#define HAS_EQUAL             BIT(1)
#define HAS_PERF_CTR_EXT      BIT(23)
#define HAS_PERFMON_V2        BIT(0)
#define CORE_TYPE_ATOM        0x20

#define COMMON_CODE_BITS (CODE_SELECT | CODE_UNIT_MASK | CODE_EDGE | CODE_INVERT | CODE_THRESHOLD)

#define FIXED_COUNTER_LIMIT   16 /* as many as their control register has room for */
#define NARROWEST_COUNTER     32
#define AMD_WIDTH             48
#define AMD_LEGACY_COUNTERS   4
#define AMD_EXTENDED_COUNTERS 6
#define FAMILY_K10            0x10
#define FAMILY_ZEN            0x17

static u32 lowest_bits(u64 count)
{
    return (u32)(BIT(MIN(count, 32)) - 1);
}

static bool is_plausible_width(u8 width)
{
    return width >= NARROWEST_COUNTER && width <= 64;
}

static void decode_fixed_counters(struct pmu_caps *caps, struct cpuid_leaf perfmon)
{
    caps->fixed = lowest_bits(bit_field(perfmon.edx, 4, 0));
    caps->fixed_width = (u8)bit_field(perfmon.edx, 12, 5);
    if (caps->version >= 5)
        caps->fixed |= perfmon.ecx;

    /* Early Core 2 parts have three and report none. A hypervisor means what it says. */
    if (caps->version == 2 && !caps->fixed && !caps->cpu.in_hypervisor) {
        caps->fixed = lowest_bits(3);
        caps->fixed_width = caps->general_width;
    }
}

/*
 * On a hybrid part, the older leaf gives only what both kinds of core have. Alder Lake lacks this
 * one, so its P-cores' further counters go unused: only a guess could find them.
 */
static void decode_bitmaps(struct pmu_caps *caps, const struct cpuid_table *cpuid)
{
    struct cpuid_leaf summary = cpuid_get(cpuid, LEAF_PERFMON_BITMAPS, 0);
    struct cpuid_leaf counters = cpuid_get(cpuid, LEAF_PERFMON_BITMAPS, SUBLEAF_COUNTERS);

    if (summary.eax & BIT(SUBLEAF_COUNTERS)) {
        caps->general = counters.eax;
        caps->fixed = counters.ebx;
    }
    if (summary.eax & BIT(SUBLEAF_EVENTS))
        caps->architectural_events = cpuid_get(cpuid, LEAF_PERFMON_BITMAPS, SUBLEAF_EVENTS).eax;
    caps->code_bits |= summary.ebx & HAS_UNIT_MASK_2 ? CODE_UNIT_MASK_2 : 0;
    caps->code_bits |= summary.ebx & HAS_EQUAL ? CODE_EQUAL : 0;
}

static void decode_intel(struct pmu_caps *caps, const struct cpuid_table *cpuid)
{
    struct cpuid_leaf perfmon = cpuid_get(cpuid, LEAF_PERFMON, 0);
    struct cpuid_leaf features = cpuid_get(cpuid, LEAF_FEATURES, 0);
    u64 core_type = bit_field(cpuid_get(cpuid, LEAF_CORE_TYPE, 0).eax, 31, 24);
    u8 version = (u8)bit_field(perfmon.eax, 7, 0), width = (u8)bit_field(perfmon.eax, 23, 16);

    caps->is_hybrid = cpuid_get(cpuid, LEAF_MORE_FEATURES, 0).edx & IS_HYBRID;
    caps->core = caps->is_hybrid && core_type == CORE_TYPE_ATOM ? CORE_EFFICIENT : CORE_MAIN;
    if (!version || !is_plausible_width(width))
        return;

    caps->design = DESIGN_INTEL;
    caps->rules = RULES_UNKNOWN_INTEL;
    caps->version = version;
    caps->general = lowest_bits(bit_field(perfmon.eax, 15, 8));
    caps->general_width = width;
    /* Here a set bit means that the event is missing. */
    caps->architectural_events = ~perfmon.ebx & lowest_bits(bit_field(perfmon.eax, 31, 24));
    caps->has_capability_msr = features.ecx & HAS_CAPABILITY_MSR;
    caps->has_debug_store = features.edx & HAS_DEBUG_STORE && features.ecx & HAS_WIDE_DEBUG_STORE;
    caps->code_bits = COMMON_CODE_BITS;
    if (version >= 2)
        decode_fixed_counters(caps, perfmon);
    if (version >= 3 && !(perfmon.edx & ANY_THREAD_DEPRECATED))
        caps->code_bits |= CODE_ANY_THREAD;
    if (cpuid_get(cpuid, LEAF_MORE_FEATURES, 1).eax & HAS_BITMAP_LEAF)
        decode_bitmaps(caps, cpuid);
    if (version < NEW_RANGE_VERSION) /* Arrow Lake H lists ten */
        caps->general &= lowest_bits(COUNTERS_IN_OLD_RANGES);
    caps->fixed &= is_plausible_width(caps->fixed_width) ? lowest_bits(FIXED_COUNTER_LIMIT) : 0;
}

static void decode_amd(struct pmu_caps *caps, const struct cpuid_table *cpuid)
{
    struct cpuid_leaf perfmon = cpuid_get(cpuid, LEAF_AMD_PERFMON, 0);

    if (perfmon.eax & HAS_PERFMON_V2) {
        caps->design = DESIGN_AMD_V2;
        caps->general = lowest_bits(bit_field(perfmon.ebx, 3, 0));
    } else if (cpuid_get(cpuid, LEAF_EXTENDED_FEATURES, 0).ecx & HAS_PERF_CTR_EXT) {
        caps->design = DESIGN_AMD_EXTENDED;
        caps->general = lowest_bits(AMD_EXTENDED_COUNTERS);
    } else {
        caps->design = DESIGN_AMD_LEGACY;
        caps->general = lowest_bits(AMD_LEGACY_COUNTERS);
    }
    caps->general_width = AMD_WIDTH;
    caps->code_bits = COMMON_CODE_BITS | (caps->cpu.family >= FAMILY_K10 ? CODE_SELECT_HIGH : 0);
    caps->events = caps->cpu.family >= FAMILY_ZEN ? EVENTS_ZEN2 : EVENTS_AMD;
    caps->rules = caps->cpu.family >= FAMILY_ZEN ? RULES_ZEN : RULES_NONE;
}

struct pmu_caps pmu_caps_of(const struct cpuid_table *cpuid)
{
    struct pmu_caps caps = {.cpu = cpuid_identity(cpuid)};

    if (caps.cpu.vendor == VENDOR_INTEL)
        decode_intel(&caps, cpuid);
    else if (caps.cpu.vendor == VENDOR_AMD)
        decode_amd(&caps, cpuid);
    if (!caps.general)
        caps.design = DESIGN_NONE;

    caps.model = pmu_model_of(&caps.cpu);
    if (caps.model) {
        caps.events = caps.model->cores[caps.core].events;
        caps.rules = caps.model->cores[caps.core].rules;
        caps.pebs_design = caps.model->cores[caps.core].pebs;
    }
    return caps;
}
