#include "lib/cpuid.h"

#include "lib/string.h"

#define HYPERVISOR 0x40000000u
#define EXTENDED   0x80000000u
#define RANGE_BITS 0xc0000000u /* a range's first leaf names its last */

#define BASIC_ECX_HYPERVISOR BIT(31)

static const struct {
    u32 leaf, subleaf;
} wanted[] = {
    {0x0, 0},               /* vendor */
    {0x1, 0},               /* signature, features */
    {0x6, 0},               /* power management */
    {0x7, 0},               /* more features */
    {0x7, 1},               /* and more */
    {0xa, 0},               /* Intel counters */
    {0xb, 0},               /* topology */
    {0xd, 0},               /* XSAVE */
    {0x14, 0},              /* PT */
    {0x14, 1},              /* its ranges and periods */
    {0x15, 0},              /* TSC against the crystal */
    {0x16, 0},              /* nominal frequency */
    {0x1a, 0},              /* core type */
    {0x1c, 0},              /* architectural LBR */
    {0x23, 0},              /* Intel counters, by bitmap */
    {0x23, 1},              /* the counters */
    {0x23, 3},              /* the events */
    {HYPERVISOR, 0},        /* its name */
    {HYPERVISOR + 0x10, 0}, /* its clocks */
    {EXTENDED, 0},          /* highest extended leaf */
    {EXTENDED + 0x1, 0},    /* extended features */
    {EXTENDED + 0x2, 0},    /* brand */
    {EXTENDED + 0x3, 0},    /* brand */
    {EXTENDED + 0x4, 0},    /* brand */
    {EXTENDED + 0x7, 0},    /* invariant TSC */
    {EXTENDED + 0x8, 0},    /* address widths */
    {EXTENDED + 0x1b, 0},   /* IBS */
    {EXTENDED + 0x1e, 0},   /* AMD topology */
    {EXTENDED + 0x21, 0},   /* whether LFENCE waits */
    {EXTENDED + 0x22, 0},   /* PerfMonV2 */
};

_Static_assert(ARRAY_SIZE(wanted) <= CPUID_MAX_LEAVES, "the table holds every wanted leaf");

static bool exists(u32 leaf, cpuid_source *source, void *context)
{
    u32 first = leaf & RANGE_BITS;

    if (first == HYPERVISOR && !(source(context, 1, 0).ecx & BASIC_ECX_HYPERVISOR))
        return false;
    return leaf == first || leaf <= source(context, first, 0).eax;
}

void cpuid_collect(struct cpuid_table *table, cpuid_source *source, void *context)
{
    table->count = 0;
    for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
        if (!exists(wanted[i].leaf, source, context))
            continue;

        struct cpuid_leaf leaf = source(context, wanted[i].leaf, wanted[i].subleaf);
        leaf.leaf = wanted[i].leaf;
        leaf.subleaf = wanted[i].subleaf;
        if (leaf.eax | leaf.ebx | leaf.ecx | leaf.edx)
            table->leaves[table->count++] = leaf;
    }
}

void cpuid_from_bytes(struct cpuid_table *table, struct bytes leaves)
{
    table->count = MIN(leaves.size / sizeof(struct cpuid_leaf), CPUID_MAX_LEAVES);
    if (table->count)
        memcpy(table->leaves, leaves.data, table->count * sizeof(struct cpuid_leaf));
}

struct cpuid_leaf cpuid_get(const struct cpuid_table *table, u32 leaf, u32 subleaf)
{
    for (size_t i = 0; i < table->count; i++) {
        if (table->leaves[i].leaf == leaf && table->leaves[i].subleaf == subleaf)
            return table->leaves[i];
    }
    return (struct cpuid_leaf){.leaf = leaf, .subleaf = subleaf};
}

static enum cpu_vendor vendor_of(const struct cpuid_table *table)
{
    struct cpuid_leaf leaf = cpuid_get(table, 0, 0);
    u32 name[] = {leaf.ebx, leaf.edx, leaf.ecx};

    if (memcmp(name, "GenuineIntel", sizeof(name)) == 0)
        return VENDOR_INTEL;
    if (memcmp(name, "AuthenticAMD", sizeof(name)) == 0 ||
        memcmp(name, "HygonGenuine", sizeof(name)) == 0)
        return VENDOR_AMD;
    return VENDOR_OTHER;
}

static bool names_kvm(struct cpuid_leaf leaf)
{
    u32 name[] = {leaf.ebx, leaf.ecx, leaf.edx};

    return memcmp(name, "KVMKVMKVM", sizeof("KVMKVMKVM")) == 0;
}

static void read_brand(const struct cpuid_table *table, char *brand)
{
    u32 words[12 + 1] = {0};
    const char *text = (const char *)words;

    for (u32 i = 0; i < 3; i++) {
        struct cpuid_leaf leaf = cpuid_get(table, EXTENDED + 2 + i, 0);
        u32 part[] = {leaf.eax, leaf.ebx, leaf.ecx, leaf.edx};

        memcpy(&words[4 * i], part, sizeof(part));
    }
    while (*text == ' ')
        text++;

    size_t length = strlen(text);
    while (length && text[length - 1] == ' ')
        length--;
    memcpy(brand, text, length);
    brand[length] = '\0';
}

struct cpu_identity cpuid_identity(const struct cpuid_table *table)
{
    struct cpuid_leaf basic = cpuid_get(table, 1, 0);
    struct cpu_identity identity = {
        .vendor = vendor_of(table),
        .family = (u32)bit_field(basic.eax, 11, 8),
        .model = (u32)bit_field(basic.eax, 7, 4),
        .stepping = (u32)bit_field(basic.eax, 3, 0),
        .in_hypervisor = basic.ecx & BASIC_ECX_HYPERVISOR,
        .in_kvm = names_kvm(cpuid_get(table, HYPERVISOR, 0)),
    };

    if (identity.family == 6 || identity.family == 15)
        identity.model |= (u32)bit_field(basic.eax, 19, 16) << 4;
    if (identity.family == 15)
        identity.family += (u32)bit_field(basic.eax, 27, 20);
    read_brand(table, identity.brand);
    return identity;
}

static u32 smt_shift(const struct cpuid_table *table)
{
    struct cpuid_leaf level = cpuid_get(table, 0xb, 0);
    bool level_is_smt = bit_field(level.ecx, 15, 8) == 1;

    if (level_is_smt)
        return (u32)bit_field(level.eax, 4, 0);

    u64 siblings = bit_field(cpuid_get(table, EXTENDED + 0x1e, 0).ebx, 15, 8);
    return siblings ? (u32)(64 - __builtin_clzll(siblings)) : 0;
}

/* A hypervisor may scale the TSC, so its word goes first. */
static u64 stated_tsc_hz(const struct cpuid_table *table)
{
    u64 hypervisors_khz = cpuid_get(table, HYPERVISOR + 0x10, 0).eax;
    struct cpuid_leaf ratio = cpuid_get(table, 0x15, 0);

    if (hypervisors_khz)
        return hypervisors_khz * 1000;
    return ratio.eax ? (u64)ratio.ecx * ratio.ebx / ratio.eax : 0;
}

struct cpu_features cpuid_features(const struct cpuid_table *table)
{
    struct cpuid_leaf basic = cpuid_get(table, 1, 0), more = cpuid_get(table, 7, 0);
    struct cpuid_leaf extended = cpuid_get(table, EXTENDED + 1, 0);
    struct cpuid_leaf xsave = cpuid_get(table, 0xd, 0);

    return (struct cpu_features){
        .nx = extended.edx & BIT(20),
        .smep = more.ebx & BIT(7),
        .smap = more.ebx & BIT(20),
        .umip = more.ecx & BIT(2),
        .fsgsbase = more.ebx & BIT(0),
        .gigabyte_pages = extended.edx & BIT(26),
        .xsave = basic.ecx & BIT(26) && xsave.eax,
        .rdtscp = extended.edx & BIT(27),
        .tsc_adjust = more.ebx & BIT(1),
        .machine_check = basic.edx & BIT(7),
        .x2apic = basic.ecx & BIT(21),
        .invariant_tsc = cpuid_get(table, EXTENDED + 7, 0).edx & BIT(8),
        .xsave_components = (u64)xsave.edx << 32 | xsave.eax,
        .smt_shift = smt_shift(table),
        .tsc_hz = stated_tsc_hz(table),
        .nominal_hz = bit_field(cpuid_get(table, 0x16, 0).eax, 15, 0) * 1000000,
    };
}
