/* The registers that set PEBS up. */
#include "host/vpmu/registers.h"

#include "host/vpmu/cpu.h"
#include "host/vpmu/options.h"

#define CAPABLE_OF_TRAP      BIT(6)
#define CAPABLE_OF_REGISTERS BIT(7)
#define CAPABLE_OF_FORMAT    BITS(11, 8)
#define CAPABLE_OF_BASELINE  BIT(14)

#define MISC_FAST_STRINGS BIT(0)
#define MISC_HAS_COUNTERS BIT(7)
#define MISC_LACKS_BTS    BIT(11)
#define MISC_LACKS_PEBS   BIT(12)
#define MISC_SPEEDSTEP    BIT(16)
#define MISC_AT_RESET     (MISC_FAST_STRINGS | MISC_SPEEDSTEP)
#define MISC_READ_ONLY    (MISC_HAS_COUNTERS | MISC_LACKS_BTS | MISC_LACKS_PEBS)

#define LATENCY_THRESHOLD BITS(15, 0)

enum {
    LINEAR_WIDTH = 48
};

static const struct profile *const profile = &options.profile;

bool pebs_is_adaptive(void)
{
    return profile->pebs_format >= FIRST_ADAPTIVE_FORMAT && !options.pebs_is_basic;
}

u64 pebs_capabilities(void)
{
    return bits_if(profile->pebs_format, CAPABLE_OF_TRAP | CAPABLE_OF_REGISTERS) |
           as_field(profile->pebs_format, CAPABLE_OF_FORMAT) |
           bits_if(pebs_is_adaptive(), CAPABLE_OF_BASELINE);
}

static bool on_intel(const struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return profile->vendor == VENDOR_INTEL;
}

static bool has_pebs(const struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return profile->pebs_format;
}

static bool has_groups(const struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return pebs_is_adaptive();
}

static u64 read_misc(struct cpu *cpu, u32 index)
{
    return (MISC_AT_RESET ^ cpu->pebs.misc_changes) | MISC_HAS_COUNTERS | MISC_LACKS_BTS |
           bits_if(!has_pebs(cpu, index), MISC_LACKS_PEBS);
}

static refusal write_misc(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    cpu->pebs.misc_changes = (value ^ MISC_AT_RESET) & ~MISC_READ_ONLY;
    return NULL;
}

static u64 read_enable(struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu->pebs.enable;
}

/* Before fixed counters could write records, their bits switched on load latency. */
static refusal write_enable(struct cpu *cpu, u32 index, u64 value)
{
    struct pebs *pebs = &cpu->pebs;
    bool is_old = profile->pebs_format < FIRST_ADAPTIVE_FORMAT;
    u64 able = cpu->counters.present & (is_old ? low_bits(FIRST_FIXED_BIT) : UINT64_MAX);

    (void)index;
    if (value & ~(able | bits_if(is_old, able << FIRST_FIXED_BIT)))
        return SETS_RESERVED_BITS;
    pebs->enable = value;
    pebs->counters = value & able;
    pebs->armed &= pebs->counters;
    pebs->due &= pebs->counters;
    return NULL;
}

static u64 read_groups(struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu->pebs.groups;
}

static refusal write_groups(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    return store_if_allowed(&cpu->pebs.groups, value,
                            GROUP_MEMORY | GROUP_REGISTERS | GROUP_VECTORS | GROUP_BRANCHES |
                                GROUP_BRANCH_COUNT);
}

static u64 read_threshold(struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu->pebs.latency_threshold;
}

static refusal write_threshold(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    return store_if_allowed(&cpu->pebs.latency_threshold, value, LATENCY_THRESHOLD);
}

static u64 read_area(struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu->pebs.area;
}

static refusal write_area(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    if (sign_extend(value, LINEAR_WIDTH) != value)
        return "the address is not canonical";
    cpu->pebs.area = value;
    return NULL;
}

const struct register_range pebs_registers[] = {
    {"MISC_ENABLE", 0x1a0, 1, on_intel, read_misc, write_misc},
    {"PEBS_ENABLE", 0x3f1, 1, has_pebs, read_enable, write_enable},
    {"PEBS_DATA_CFG", 0x3f2, 1, has_groups, read_groups, write_groups},
    {"PEBS_LD_LAT", 0x3f6, 1, has_pebs, read_threshold, write_threshold},
    {"DS_AREA", 0x600, 1, has_pebs, read_area, write_area},
    {0},
};
