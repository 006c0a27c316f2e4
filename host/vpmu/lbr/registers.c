/* The registers of each style of branch records. */
#include "host/vpmu/registers.h"

#include <string.h>

#include "host/vpmu/cpu.h"
#include "host/vpmu/options.h"

#define SELECT_COMMON_BITS (SELECT_NO_KERNEL | SELECT_NO_USER | SELECT_NO_KINDS)
#define LBR_CTL_DEFINED                                                                            \
    (LBR_CTL_ON | LBR_CTL_KERNEL | LBR_CTL_USER | LBR_CTL_CALL_STACK | LBR_CTL_KINDS)
#define AMD_CONTROL_DEFINED BITS(6, 0)

#define LEGACY_INFO_DEFINED (BITS(63, 61) | BITS(15, 0))
#define NEWER_INFO_DEFINED  (BITS(63, 56) | BITS(15, 0))
#define FROM_FLAG           BIT(63)

enum {
    LINEAR_WIDTH = 48,
    SHALLOW_DEPTH = 16,
    LEAST_DEPTH = 8,
};

enum lbr_style lbr_style(void)
{
    const struct profile *profile = &options.profile;

    if (profile->vendor == VENDOR_AMD)
        return profile->version >= 2 ? LBR_AMD : LBR_ABSENT;
    if (profile->core.design & COVES)
        return LBR_ARCHITECTURAL;
    if (profile->core.design == CORE_SKYLAKE)
        return LBR_WITH_INFO;
    return profile->core.design == CORE_HASWELL ? LBR_FLAGS_IN_FROM : LBR_ABSENT;
}

unsigned lbr_greatest_depth(void)
{
    return lbr_style() == LBR_FLAGS_IN_FROM || lbr_style() == LBR_AMD ? SHALLOW_DEPTH : LBR_LIMIT;
}

u64 lbr_capabilities(void)
{
    static const u8 formats[LBR_AMD + 1] = {
        [LBR_FLAGS_IN_FROM] = 4, [LBR_WITH_INFO] = 5, [LBR_ARCHITECTURAL] = 0x3f};

    return formats[lbr_style()];
}

static bool has_legacy(const struct cpu *cpu, u32 index)
{
    return (lbr_style() == LBR_FLAGS_IN_FROM || lbr_style() == LBR_WITH_INFO) &&
           index < cpu->lbr.depth;
}

static bool has_legacy_info(const struct cpu *cpu, u32 index)
{
    return lbr_style() == LBR_WITH_INFO && index < cpu->lbr.depth;
}

static bool has_architectural(const struct cpu *cpu, u32 index)
{
    return lbr_style() == LBR_ARCHITECTURAL && index < cpu->lbr.depth;
}

static bool has_amd(const struct cpu *cpu, u32 index)
{
    return lbr_style() == LBR_AMD && index / 2 < cpu->lbr.depth;
}

/* Legacy registers stand still while the top moves. In the others, the first is the newest. */
static struct lbr_entry *entry_at(struct cpu *cpu, u32 index)
{
    return has_legacy(cpu, index) ? &cpu->lbr.entries[index] : lbr_entry(&cpu->lbr, index);
}

static u64 read_select(struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu->lbr.select;
}

static refusal write_select(struct cpu *cpu, u32 index, u64 value)
{
    return store_if_allowed(&cpu->lbr.select, value,
                            SELECT_COMMON_BITS |
                                bits_if(has_legacy(cpu, index), SELECT_CALL_STACK));
}

static u64 read_control(struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu->lbr.control;
}

static refusal write_control(struct cpu *cpu, u32 index, u64 value)
{
    return store_if_allowed(&cpu->lbr.control, value,
                            has_amd(cpu, index) ? AMD_CONTROL_DEFINED : LBR_CTL_DEFINED);
}

static u64 read_top(struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu->lbr.top;
}

static refusal write_top(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    if (value >= cpu->lbr.depth)
        return SETS_RESERVED_BITS;
    cpu->lbr.top = (unsigned)value;
    return NULL;
}

static u64 read_depth(struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu->lbr.depth;
}

static refusal write_depth(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    if (value != LEAST_DEPTH && value != SHALLOW_DEPTH && value != LBR_LIMIT)
        return "this part has no such depth";
    cpu->lbr.depth = (unsigned)value;
    cpu->lbr.top = 0;
    memset(cpu->lbr.entries, 0, sizeof(cpu->lbr.entries));
    return NULL;
}

/* The architectural registers make an address canonical, and the legacy ones fault. */
static refusal store_address(u64 *destination, u64 value)
{
    if (lbr_style() != LBR_ARCHITECTURAL && sign_extend(value, LINEAR_WIDTH) != value)
        return "the address is not canonical";
    *destination = sign_extend(value, LINEAR_WIDTH);
    return NULL;
}

static u64 read_from(struct cpu *cpu, u32 index)
{
    return entry_at(cpu, index)->from;
}

/* Without TSX, Haswell wants the sign in two bits that it leaves clear itself. */
static refusal write_from(struct cpu *cpu, u32 index, u64 value)
{
    if (lbr_style() != LBR_FLAGS_IN_FROM)
        return store_address(&entry_at(cpu, index)->from, value);
    if ((sign_extend(value, LINEAR_WIDTH) ^ value) & ~FROM_FLAG)
        return "the address is not extended up to bit 62";
    entry_at(cpu, index)->from = value;
    return NULL;
}

static u64 read_to(struct cpu *cpu, u32 index)
{
    return entry_at(cpu, index)->to;
}

static refusal write_to(struct cpu *cpu, u32 index, u64 value)
{
    return store_address(&entry_at(cpu, index)->to, value);
}

static u64 read_info(struct cpu *cpu, u32 index)
{
    return entry_at(cpu, index)->info;
}

static refusal write_info(struct cpu *cpu, u32 index, u64 value)
{
    return store_if_allowed(&entry_at(cpu, index)->info, value,
                            has_legacy(cpu, index) ? LEGACY_INFO_DEFINED : NEWER_INFO_DEFINED);
}

/* Sources and targets alternate. */
static u64 *amd_register(struct cpu *cpu, u32 index)
{
    struct lbr_entry *entry = entry_at(cpu, index / 2);

    return index % 2 ? &entry->to : &entry->from;
}

static u64 read_amd(struct cpu *cpu, u32 index)
{
    return *amd_register(cpu, index);
}

static refusal write_amd(struct cpu *cpu, u32 index, u64 value)
{
    *amd_register(cpu, index) = value;
    return NULL;
}

const struct register_range lbr_registers[] = {
    {"LBR_SELECT", 0x1c8, 1, has_legacy, read_select, write_select},
    {"LASTBRANCH_TOS", 0x1c9, 1, has_legacy, read_top, write_top},
    {"LASTBRANCH_FROM_IP", 0x680, LBR_LIMIT, has_legacy, read_from, write_from},
    {"LASTBRANCH_TO_IP", 0x6c0, LBR_LIMIT, has_legacy, read_to, write_to},
    {"LASTBRANCH_INFO", 0xdc0, LBR_LIMIT, has_legacy_info, read_info, write_info},
    {"LBR_INFO", 0x1200, LBR_LIMIT, has_architectural, read_info, write_info},
    {"LBR_CTL", 0x14ce, 1, has_architectural, read_control, write_control},
    {"LBR_DEPTH", 0x14cf, 1, has_architectural, read_depth, write_depth},
    {"LBR_FROM_IP", 0x1500, LBR_LIMIT, has_architectural, read_from, write_from},
    {"LBR_TO_IP", 0x1600, LBR_LIMIT, has_architectural, read_to, write_to},
    {"LastBranchStackSelect", 0xc000010e, 1, has_amd, read_select, write_select},
    {"DbgExtnCfg", 0xc000010f, 1, has_amd, read_control, write_control},
    {"LastBranchStackFromIp or ToIp", 0xc0010300, 2 * SHALLOW_DEPTH, has_amd, read_amd, write_amd},
    {0},
};
