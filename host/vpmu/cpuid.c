#include "host/vpmu/cpuid.h"

#include <string.h>

#include "host/vpmu/cpu.h"
#include "host/vpmu/options.h"

#define LEAF_BASIC             0x0
#define LEAF_FEATURES          0x1
#define LEAF_POWER             0x6
#define LEAF_MORE_FEATURES     0x7
#define LEAF_PERFMON           0xa
#define LEAF_PT                0x14
#define LEAF_CRYSTAL           0x15
#define LEAF_CORE_TYPE         0x1a
#define LEAF_LBR               0x1c
#define LEAF_HYPERVISOR        0x40000000
#define LEAF_EXTENDED          0x80000000
#define LEAF_EXTENDED_FEATURES 0x80000001
#define LEAF_AMD_POWER         0x80000007
#define LEAF_AMD_SIZES         0x80000008
#define LEAF_IBS               0x8000001b
#define LEAF_AMD_FEATURES_2    0x80000021
#define LEAF_PERFMON_V2        0x80000022

#define HAS_PERF_CAPABILITIES BIT(15) /* leaf 1, ECX */
#define HAS_WIDE_DEBUG_STORE  BIT(2)
#define HAS_DEBUG_STORE       BIT(21) /* leaf 1, EDX */
#define HAS_CLOCK_FEEDBACK    BIT(0)  /* leaf 6, ECX */
#define HAS_PT                BIT(25) /* leaf 7, EBX */
#define IS_HYBRID             BIT(15) /* leaf 7, EDX */
#define HAS_ARCHITECTURAL_LBR BIT(19)
#define HAS_OWN_COUNTERS_LEAF BIT(8) /* leaf 7.1, EAX */
#define HAS_SECOND_UNIT_MASK  BIT(0) /* leaf 0x23, EBX */
#define HAS_EQUAL             BIT(1)
#define NO_ANY_THREAD         BIT(15) /* leaf 0xA, EDX */
#define HAS_EXTENDED_APIC     BIT(3)  /* leaf 0x80000001, ECX */
#define HAS_IBS               BIT(10)
#define HAS_PERF_CTR_EXT      BIT(23)
#define HAS_PERFMON_V2        BIT(0) /* leaf 0x80000022, EAX */
#define HAS_LBR_V2            BIT(1)
#define LBR_V2_DEPTH          BITS(9, 4) /* EBX */

#define HAS_RDRAND BIT(30) /* leaf 1, ECX */
#define HAS_RDSEED BIT(18) /* leaf 7, EBX */

#define HAS_SPEEDSTEP        BIT(7) /* leaf 1, ECX */
#define HAS_TURBO            BIT(1) /* leaf 6, EAX */
#define HAS_PACKAGE_THERMAL  BIT(6)
#define HAS_HWP              BIT(7)
#define HAS_PSTATES          BIT(7) /* leaf 0x80000007, EDX */
#define HAS_BOOST            BIT(9)
#define HAS_RAPL             BIT(14)
#define HAS_CPPC             BIT(27) /* leaf 0x80000008, EBX */
#define HAS_PREFETCH_CONTROL BIT(13) /* leaf 0x80000021, EAX */
#define HAS_THERMAL_STATUS   BIT(22) /* leaf 1, EDX */

enum {
    ARCHITECTURAL_EVENTS = 7,
    LBR_DEPTHS = 0x4000000b, /* 8, 16 and 32; deep sleep clears them */
    LBR_ALL_FEATURES = 7,
    SUBLEAF_COUNTERS = 1,
    SUBLEAF_EVENTS = 3,
    CORE_TYPE_EFFICIENT = 0x20000001,
    CORE_TYPE_PERFORMANCE = 0x40000001,
};

static const struct profile *const profile = &options.profile;

static struct cpuid_answer ask_qemu(const struct cpu *cpu, u32 leaf, u32 subleaf)
{
    struct cpuid_answer answer;

    qemu.cpuid(cpu->guest, leaf, subleaf, &answer.eax, &answer.ebx, &answer.ecx, &answer.edx);
    return answer;
}

static void name_vendor(struct cpuid_answer *answer, const char name[12])
{
    memcpy(&answer->ebx, name, sizeof(u32));
    memcpy(&answer->edx, name + sizeof(u32), sizeof(u32));
    memcpy(&answer->ecx, name + 2 * sizeof(u32), sizeof(u32));
}

static void name_hypervisor(struct cpuid_answer *answer, const char name[12])
{
    memcpy(&answer->ebx, name, sizeof(u32));
    memcpy(&answer->ecx, name + sizeof(u32), sizeof(u32));
    memcpy(&answer->edx, name + 2 * sizeof(u32), sizeof(u32));
}

static void raise_highest_leaf(struct cpuid_answer *answer)
{
    if (answer->eax < profile->highest_leaf)
        answer->eax = profile->highest_leaf;
}

/* A hybrid part gives the counters that both kinds of core have. */
static struct cpuid_answer describe_counters(void)
{
    const struct core *least =
        profile_is_hybrid(profile) ? &profile->efficient_core : &profile->core;
    u32 fixed = profile->core.fixed & least->fixed;
    struct cpuid_answer answer = {
        .eax = profile->version | least->general_count << 8 | profile->width << 16 |
               ARCHITECTURAL_EVENTS << 24,
    };

    if (fixed)
        answer.edx = (u32)__builtin_popcount(fixed) | profile->width << 5;
    if (profile->version >= 5) {
        answer.ecx = fixed;
        answer.edx |= NO_ANY_THREAD;
    }
    return answer;
}

static struct cpuid_answer describe_own_counters(const struct core *core, u32 subleaf)
{
    if (subleaf == 0)
        return (struct cpuid_answer){.eax = BIT(0) | BIT(SUBLEAF_COUNTERS) | BIT(SUBLEAF_EVENTS),
                                     .ebx = HAS_SECOND_UNIT_MASK | HAS_EQUAL};
    if (subleaf == SUBLEAF_COUNTERS)
        return (struct cpuid_answer){.eax = (u32)low_bits(core->general_count), .ebx = core->fixed};
    if (subleaf == SUBLEAF_EVENTS)
        return (struct cpuid_answer){.eax = (u32)low_bits(ARCHITECTURAL_EVENTS)};
    return (struct cpuid_answer){0};
}

static struct cpuid_answer describe_pt(u32 subleaf)
{
    const struct pt_features *pt = &profile->pt;

    if (subleaf == 0)
        return (struct cpuid_answer){pt->range_count > 0, pt->controls, pt->outputs, 0};
    if (subleaf == 1)
        return (struct cpuid_answer){.eax = pt->range_count | (u32)pt->mtc_periods << 16,
                                     .ebx = pt->cyc_thresholds | (u32)pt->psb_periods << 16};
    return (struct cpuid_answer){0};
}

static void amend_for_intel(const struct cpu *cpu, u32 leaf, u32 subleaf,
                            struct cpuid_answer *answer)
{
    if (leaf == LEAF_BASIC) {
        name_vendor(answer, "GenuineIntel");
        raise_highest_leaf(answer);
    } else if (leaf == LEAF_FEATURES) {
        answer->ecx |= (u32)bits_if(profile->full_width_writes, HAS_PERF_CAPABILITIES);
        answer->ecx |= (u32)bits_if(profile->pebs_format, HAS_WIDE_DEBUG_STORE);
        answer->edx |= (u32)bits_if(profile->pebs_format, HAS_DEBUG_STORE);
    } else if (leaf == LEAF_MORE_FEATURES && subleaf == 0) {
        answer->ebx |= (u32)bits_if(profile->pt.outputs, HAS_PT);
        answer->edx |= (u32)bits_if(profile_is_hybrid(profile), IS_HYBRID);
        answer->edx |= (u32)bits_if(lbr_style() == LBR_ARCHITECTURAL, HAS_ARCHITECTURAL_LBR);
        answer->eax |= !answer->eax && profile_lists_own_counters(profile); /* the last sub-leaf */
    } else if (leaf == LEAF_MORE_FEATURES && subleaf == 1) {
        answer->eax |= (u32)bits_if(profile_lists_own_counters(profile), HAS_OWN_COUNTERS_LEAF);
    } else if (leaf == LEAF_PERFMON) {
        *answer = describe_counters();
    } else if (leaf > profile->highest_leaf) {
        return;
    } else if (leaf == LEAF_PT) {
        *answer = describe_pt(subleaf);
    } else if (leaf == LEAF_CRYSTAL) {
        /* No frequency, here or in leaf 0x16: the TSC runs at the host's, so it must be measured.
         */
        *answer = (struct cpuid_answer){.eax = 2, .ebx = 2 * TSC_TO_CRYSTAL_RATIO};
    } else if (leaf == LEAF_CORE_TYPE && profile_is_hybrid(profile)) {
        answer->eax = cpu_is_performance_core(cpu) ? CORE_TYPE_PERFORMANCE : CORE_TYPE_EFFICIENT;
    } else if (leaf == LEAF_LBR && lbr_style() == LBR_ARCHITECTURAL) {
        *answer = (struct cpuid_answer){LBR_DEPTHS, LBR_ALL_FEATURES, LBR_ALL_FEATURES, 0};
    } else if (leaf == LEAF_OWN_COUNTERS) {
        *answer = describe_own_counters(cpu_core(cpu), subleaf);
    }
}

static void amend_for_amd(u32 leaf, struct cpuid_answer *answer)
{
    if (leaf == LEAF_BASIC || leaf == LEAF_EXTENDED)
        name_vendor(answer, "AuthenticAMD");
    if (leaf == LEAF_EXTENDED) {
        raise_highest_leaf(answer);
    } else if (leaf == LEAF_EXTENDED_FEATURES) {
        answer->eax = profile->signature;
        answer->ecx |= (u32)(HAS_EXTENDED_APIC | bits_if(profile->ibs, HAS_IBS) |
                             bits_if(profile->version >= 1, HAS_PERF_CTR_EXT));
    } else if (leaf == LEAF_IBS) {
        *answer = (struct cpuid_answer){.eax = profile->ibs};
    } else if (leaf == LEAF_PERFMON_V2 && profile->version >= 2) {
        *answer = (struct cpuid_answer){.eax = HAS_PERFMON_V2 | HAS_LBR_V2,
                                        .ebx = profile->core.general_count |
                                               (u32)as_field(lbr_greatest_depth(), LBR_V2_DEPTH)};
    }
}

static void amend_for_power(const struct cpu *cpu, u32 leaf, struct cpuid_answer *answer)
{
    bool is_modern_intel = power_is_modern_intel(cpu, 0), is_zen = power_is_zen(cpu, 0);

    if (leaf == LEAF_FEATURES && is_modern_intel) {
        answer->ecx |= HAS_SPEEDSTEP;
        answer->edx |= HAS_THERMAL_STATUS;
    } else if (leaf == LEAF_POWER) {
        answer->eax |= (u32)bits_if(is_modern_intel, HAS_TURBO | HAS_PACKAGE_THERMAL |
                                                         bits_if(options.hwp_is_on, HAS_HWP));
        answer->ecx |= (u32)bits_if(profile->version > 0, HAS_CLOCK_FEEDBACK);
    } else if (leaf == LEAF_AMD_POWER && profile->vendor == VENDOR_AMD) {
        answer->edx |= (u32)(HAS_PSTATES | bits_if(is_zen, HAS_BOOST | HAS_RAPL));
    } else if (leaf == LEAF_AMD_SIZES) {
        answer->ebx |= (u32)bits_if(is_zen && options.hwp_is_on, HAS_CPPC);
    } else if (leaf == LEAF_AMD_FEATURES_2) {
        answer->eax |= (u32)bits_if(profile->has_prefetch_control, HAS_PREFETCH_CONTROL);
    }
}

static void hide_randomness(u32 leaf, u32 subleaf, struct cpuid_answer *answer)
{
    if (leaf == LEAF_FEATURES)
        answer->ecx &= (u32)~HAS_RDRAND;
    else if (leaf == LEAF_MORE_FEATURES && subleaf == 0)
        answer->ebx &= (u32)~HAS_RDSEED;
}

/* Past its own highest leaf QEMU repeats another, which would pass for features. */
static bool only_the_profile_has(const struct cpu *cpu, u32 leaf)
{
    u32 base = profile->highest_leaf & LEAF_EXTENDED;

    return leaf >= base && leaf <= profile->highest_leaf && leaf > ask_qemu(cpu, base, 0).eax;
}

struct cpuid_answer cpuid_answer(const struct cpu *cpu, u32 leaf, u32 subleaf)
{
    struct cpuid_answer answer = {0};

    if (!only_the_profile_has(cpu, leaf))
        answer = ask_qemu(cpu, leaf, subleaf);
    if (leaf == LEAF_FEATURES)
        answer.eax = profile->signature;
    if (leaf == LEAF_HYPERVISOR && options.names_kvm)
        name_hypervisor(&answer, "KVMKVMKVM\0\0");
    if (options.has_instruction_clock)
        hide_randomness(leaf, subleaf, &answer);
    amend_for_power(cpu, leaf, &answer);
    if (profile->vendor == VENDOR_INTEL)
        amend_for_intel(cpu, leaf, subleaf, &answer);
    else
        amend_for_amd(leaf, &answer);
    return answer;
}
