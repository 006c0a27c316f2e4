#include "lib/lbr.h"

#define LEAF_MORE_FEATURES 0x7
#define LEAF_PERFMON       0xa
#define LEAF_LBR           0x1c
#define LEAF_AMD_PERFMON   0x80000022

#define HAS_ARCHITECTURAL_LBR BIT(19)
#define FILTERS_RINGS         BIT(0) /* leaf 0x1C, EBX */
#define FILTERS_KINDS         BIT(1)
#define KEEPS_CALL_STACK      BIT(2)
#define TELLS_MISPREDICTIONS  BIT(0) /* ECX */
#define TELLS_CYCLES          BIT(1)
#define DEPTH_STEP            8
#define AMD_HAS_PERFMON_V2    BIT(0)
#define AMD_HAS_LBR           BIT(1)
#define AMD_FREEZES           BIT(2)

#define FIRST_VERSION_WITH_FREEZE_STATUS 4

#define MISPREDICTED    BIT(63)
#define INFO_HAS_CYCLES BIT(60)
#define AMD_IS_VALID    BIT(63)
#define AMD_IS_VOID     BIT(61) /* erratum 1452 */

#define ADDRESS_WIDTH        57 /* no format has a flag below this, but for the next */
#define WIDTH_BESIDE_CYCLES  48
#define MOST_MODELS_OF_A_ROW 12

#define AS_HASWELL (LBR_FILTERS_KINDS | LBR_HAS_CALL_STACK)

/*
 * No leaf describes the legacy records. Nehalem's and Silvermont's filter confuses kinds of branch.
 * Core 2 and Bonnell have none, so a handler's own branches push the program's out.
 */
static const struct legacy_row {
    u8 models[MOST_MODELS_OF_A_ROW];
    u8 depth, features;
    bool is_at_0x40;
} legacy_rows[] = {
    {{0x1a, 0x1e, 0x1f, 0x2e, 0x25, 0x2c, 0x2f}, 16, 0, false},                /* Nehalem */
    {{0x2a, 0x2d, 0x3a, 0x3e}, 16, LBR_FILTERS_KINDS, false},                  /* Sandy Bridge */
    {{0x3c, 0x3f, 0x45, 0x46, 0x3d, 0x47, 0x4f, 0x56}, 16, AS_HASWELL, false}, /* Haswell */
    {{0x4e, 0x55, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6}, 32, AS_HASWELL, false},       /* Skylake */
    /* Ice Lake to Rocket Lake, then Goldmont to Tremont */
    {{0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7}, 32, AS_HASWELL | LBR_RUNS_BESIDE_PT, false},
    {{0x5c, 0x5f, 0x7a, 0x86, 0x96, 0x9c}, 32, AS_HASWELL | LBR_RUNS_BESIDE_PT, false},
    {{0x37, 0x4a, 0x4c, 0x4d, 0x5a}, 8, 0, true}, /* Silvermont */
};

static const struct legacy_row *legacy_row_of(const struct cpu_identity *cpu)
{
    for (size_t row = 0; cpu->family == 6 && row < ARRAY_SIZE(legacy_rows); row++) {
        for (const u8 *model = legacy_rows[row].models; *model; model++) {
            if (*model == cpu->model)
                return &legacy_rows[row];
        }
    }
    return NULL;
}

static u8 feature_if(bool condition, u8 feature)
{
    return condition ? feature : 0;
}

/* A format of 0 has 32-bit addresses, and is how a hypervisor says that it offers none. */
static struct lbr_caps legacy_caps(const struct legacy_row *row, u8 version, u8 format)
{
    if (!row || !format || format > LBR_FORMAT_INFO_2)
        return (struct lbr_caps){0};
    return (struct lbr_caps){
        .design = LBR_LEGACY,
        .depth = row->depth,
        .features = row->features | LBR_FREEZES |
                    feature_if(format >= LBR_FORMAT_FLAG, LBR_HAS_MISPREDICTIONS) |
                    feature_if(format >= LBR_FORMAT_INFO, LBR_HAS_CYCLES),
        .format = format,
        .is_at_0x40 = row->is_at_0x40,
        .thaws_by_ack = version >= FIRST_VERSION_WITH_FREEZE_STATUS,
    };
}

static struct lbr_caps architectural_caps(struct cpuid_leaf leaf)
{
    u32 depths = leaf.eax & (BIT(SAMPLE_MAX_BRANCHES / DEPTH_STEP) - 1);
    bool filters_kinds = leaf.ebx & FILTERS_KINDS;

    if (!depths || !(leaf.ebx & FILTERS_RINGS))
        return (struct lbr_caps){0};
    return (struct lbr_caps){
        .design = LBR_ARCHITECTURAL,
        .depth = (u8)(DEPTH_STEP * (32 - __builtin_clz(depths))),
        .features = LBR_FREEZES | LBR_RUNS_BESIDE_PT |
                    feature_if(filters_kinds, LBR_FILTERS_KINDS) |
                    feature_if(filters_kinds && leaf.ebx & KEEPS_CALL_STACK, LBR_HAS_CALL_STACK) |
                    feature_if(leaf.ecx & TELLS_MISPREDICTIONS, LBR_HAS_MISPREDICTIONS) |
                    feature_if(leaf.ecx & TELLS_CYCLES, LBR_HAS_CYCLES),
        .thaws_by_ack = true,
    };
}

static struct lbr_caps amd_caps(struct cpuid_leaf leaf)
{
    u64 depth = bit_field(leaf.ebx, 9, 4);

    if (!(leaf.eax & AMD_HAS_PERFMON_V2) || !(leaf.eax & AMD_HAS_LBR) || !depth)
        return (struct lbr_caps){0};
    return (struct lbr_caps){
        .design = LBR_AMD_V2,
        .depth = (u8)MIN(depth, SAMPLE_MAX_BRANCHES),
        .features = LBR_HAS_MISPREDICTIONS | LBR_FILTERS_KINDS |
                    feature_if(leaf.eax & AMD_FREEZES, LBR_FREEZES),
        .thaws_by_ack = true,
    };
}

struct lbr_caps lbr_caps_of(const struct cpuid_table *cpuid, u64 capabilities)
{
    struct cpu_identity cpu = cpuid_identity(cpuid);
    u8 version = (u8)bit_field(cpuid_get(cpuid, LEAF_PERFMON, 0).eax, 7, 0);

    if (cpu.vendor == VENDOR_AMD)
        return amd_caps(cpuid_get(cpuid, LEAF_AMD_PERFMON, 0));
    if (cpu.vendor != VENDOR_INTEL || !version)
        return (struct lbr_caps){0};
    if (cpuid_get(cpuid, LEAF_MORE_FEATURES, 0).edx & HAS_ARCHITECTURAL_LBR)
        return architectural_caps(cpuid_get(cpuid, LEAF_LBR, 0));
    return legacy_caps(legacy_row_of(&cpu), version, (u8)bit_field(capabilities, 5, 0));
}

static u64 address_in(u64 word, unsigned width)
{
    return (u64)((s64)(word << (64 - width)) >> (64 - width));
}

bool lbr_decode(const struct lbr_caps *caps, const struct lbr_words *words, struct branch *branch)
{
    *branch = (struct branch){.from = address_in(words->from, ADDRESS_WIDTH),
                              .to = address_in(words->to, ADDRESS_WIDTH)};
    if (caps->features & LBR_HAS_MISPREDICTIONS)
        branch->mispredicted = (lbr_has_info(caps) ? words->info : words->from) & MISPREDICTED;
    if (caps->design == LBR_AMD_V2)
        return words->to & AMD_IS_VALID && !(words->to & AMD_IS_VOID);
    if (caps->format == LBR_FORMAT_CYCLES_IN_TO) {
        branch->to = address_in(words->to, WIDTH_BESIDE_CYCLES);
        branch->cycles = (u16)(words->to >> WIDTH_BESIDE_CYCLES);
    } else if (caps->features & LBR_HAS_CYCLES &&
               (caps->design == LBR_LEGACY || words->info & INFO_HAS_CYCLES)) {
        branch->cycles = (u16)words->info;
    }
    return branch->from;
}

const char *lbr_design_name(enum lbr_design design)
{
    static const char *const names[LBR_DESIGN_COUNT] = {"none", "legacy LBR", "architectural LBR",
                                                        "LbrExtV2"};

    return names[design];
}
