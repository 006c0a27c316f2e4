#include "drivers/lbr.h"

#include "arch/msr.h"
#include "drivers/pmc.h"

#define MSR_SILVERMONT_FROM 0x40
#define MSR_SILVERMONT_TO   0x60
#define MSR_LEGACY_SELECT   0x1c8
#define MSR_LEGACY_TOP      0x1c9
#define MSR_DEBUG_CONTROL   0x1d9
#define MSR_CAPABILITIES    0x345
#define MSR_STATUS          0x38e
#define MSR_STATUS_RESET    0x390
#define MSR_LEGACY_FROM     0x680
#define MSR_LEGACY_TO       0x6c0
#define MSR_LEGACY_INFO     0xdc0
#define MSR_INFO            0x1200
#define MSR_CONTROL         0x14ce
#define MSR_DEPTH           0x14cf
#define MSR_FROM            0x1500
#define MSR_TO              0x1600

#define MSR_AMD_SELECT       0xc000010e
#define MSR_AMD_CONTROL      0xc000010f
#define MSR_AMD_STATUS       0xc0000300
#define MSR_AMD_STATUS_CLEAR 0xc0000302
#define MSR_AMD_FROM         0xc0010300
#define MSR_AMD_TO           0xc0010301

#define DEBUG_RECORD   BIT(0)
#define DEBUG_FREEZE   BIT(11)
#define STATUS_FROZEN  BIT(58)
#define CONTROL_RECORD BIT(0)
#define AMD_RECORD     BIT(6)

#define FROM_TOP_OF_SIGN BIT(60)
#define FROM_TSX_FLAGS   (BIT(61) | BIT(62))

#define ALL_BRANCHES (BRANCHES_IN_USER | BRANCHES_IN_KERNEL | BRANCHES_NEAR | BRANCHES_FAR)
#define TRIAL_TURNS  4

/* A set bit suppresses in the select registers, but for the last; in MSR_CONTROL it enables. */
static const struct {
    u64 filter;
    u8 select, control;
} filter_bits[] = {
    {BRANCHES_IN_KERNEL, 0, 1},      {BRANCHES_IN_USER, 1, 2},        {BRANCHES_CONDITIONAL, 2, 16},
    {BRANCHES_CALL, 3, 19},          {BRANCHES_INDIRECT_CALL, 4, 20}, {BRANCHES_RETURN, 5, 21},
    {BRANCHES_INDIRECT_JUMP, 6, 18}, {BRANCHES_JUMP, 7, 17},          {BRANCHES_FAR, 8, 22},
    {BRANCHES_AS_STACK, 9, 3},
};

static struct lbr locate(struct lbr_caps caps)
{
    if (caps.design == LBR_ARCHITECTURAL)
        return (struct lbr){caps, MSR_FROM, MSR_TO, MSR_INFO, 1, .enable_msr = MSR_CONTROL};
    if (caps.design == LBR_AMD_V2)
        return (struct lbr){
            caps, MSR_AMD_FROM, MSR_AMD_TO, 0, 2, MSR_AMD_CONTROL, .enable_bits = AMD_RECORD};
    return (struct lbr){
        .caps = caps,
        .from_msr = caps.is_at_0x40 ? MSR_SILVERMONT_FROM : MSR_LEGACY_FROM,
        .to_msr = caps.is_at_0x40 ? MSR_SILVERMONT_TO : MSR_LEGACY_TO,
        .info_msr = lbr_has_info(&caps) ? MSR_LEGACY_INFO : 0,
        .stride = 1,
        .enable_msr = MSR_DEBUG_CONTROL,
        .enable_bits = DEBUG_RECORD,
    };
}

static u32 select_msr(const struct lbr *lbr)
{
    return lbr->caps.design == LBR_AMD_V2 ? MSR_AMD_SELECT : MSR_LEGACY_SELECT;
}

static void select_branches(struct lbr *lbr, u64 filter)
{
    u64 select = 0, control = CONTROL_RECORD;
    u64 kinds = BRANCHES_NEAR | BRANCHES_FAR;

    /* A part that cannot tell kinds apart records all, and must not be told to. */
    if (!(lbr->caps.features & LBR_FILTERS_KINDS))
        filter = lbr->caps.design == LBR_ARCHITECTURAL ? filter & ~kinds : filter | kinds;
    for (size_t i = 0; i < ARRAY_SIZE(filter_bits); i++) {
        select |= (filter ^ ALL_BRANCHES) & filter_bits[i].filter ? BIT(filter_bits[i].select) : 0;
        control |= filter & filter_bits[i].filter ? BIT(filter_bits[i].control) : 0;
    }
    if (lbr->caps.design == LBR_ARCHITECTURAL)
        lbr->enable_bits = control;
    else
        msr_write(select_msr(lbr), select);
}

/* A hypervisor may show the model of a part whose registers it faults on. */
static bool has_registers(const struct lbr *lbr)
{
    u32 last = (lbr->caps.depth - 1) * lbr->stride;
    u64 value;

    if (!msr_try_read(lbr->enable_msr, &value))
        return false;
    if (lbr->caps.design == LBR_ARCHITECTURAL)
        return msr_try_write(MSR_CONTROL, 0) && msr_try_write(MSR_DEPTH, lbr->caps.depth);
    return msr_try_write(select_msr(lbr), 0) && msr_try_write(lbr->from_msr + last, 0) &&
           (!lbr->info_msr || msr_try_write(lbr->info_msr + last, 0)) &&
           msr_try_write(lbr->enable_msr, value | lbr->enable_bits);
}

/* Or it takes every write, and records nothing. */
static bool records_a_loop(struct lbr *lbr)
{
    struct lbr_snapshot snapshot = {0};

    lbr_stop(lbr);
    select_branches(lbr, ALL_BRANCHES);
    lbr_load(lbr, &snapshot);
    lbr_start(lbr);
    spin_turns(TRIAL_TURNS);
    lbr_stop(lbr);
    lbr_read(lbr, &snapshot);
    return snapshot.count;
}

bool lbr_open(struct lbr *lbr, const struct cpuid_table *cpuid)
{
    u64 capabilities = 0;

    if (pmu_caps_of(cpuid).has_capability_msr && !msr_try_read(MSR_CAPABILITIES, &capabilities))
        capabilities = 0;
    *lbr = locate(lbr_caps_of(cpuid, capabilities));
    if (lbr->caps.design == LBR_NONE || !has_registers(lbr) || !records_a_loop(lbr))
        *lbr = (struct lbr){0};
    return lbr->caps.design != LBR_NONE;
}

void lbr_set_filter(struct lbr *lbr, u64 filter)
{
    select_branches(lbr, filter);
    lbr->freezes = filter & BRANCHES_IN_KERNEL && lbr->caps.features & LBR_FREEZES;
    if (lbr->freezes)
        msr_set_bits(MSR_DEBUG_CONTROL, DEBUG_FREEZE);
}

static void acknowledge_freeze(const struct lbr *lbr)
{
    msr_write(lbr->caps.design == LBR_AMD_V2 ? MSR_AMD_STATUS_CLEAR : MSR_STATUS_RESET,
              STATUS_FROZEN);
}

void lbr_start(const struct lbr *lbr)
{
    if (lbr->freezes && lbr->caps.thaws_by_ack)
        acknowledge_freeze(lbr);
    msr_set_bits(lbr->enable_msr, lbr->enable_bits);
}

void lbr_stop(const struct lbr *lbr)
{
    msr_clear_bits(lbr->enable_msr, lbr->enable_bits);
}

void lbr_close(const struct lbr *lbr)
{
    lbr_stop(lbr);
    if (lbr->freezes)
        msr_clear_bits(MSR_DEBUG_CONTROL, DEBUG_FREEZE);
    if (lbr->freezes && lbr->caps.thaws_by_ack)
        acknowledge_freeze(lbr); /* or the next job would record nothing */
}

/* Legacy records are a ring with a moving top. In the others, the first is the newest. */
static u32 offset_of(const struct lbr *lbr, u32 top, size_t age)
{
    if (lbr->caps.design == LBR_LEGACY)
        return (top - (u32)age) & (lbr->caps.depth - 1U);
    return (u32)age * lbr->stride;
}

static u32 read_top(const struct lbr *lbr)
{
    return lbr->caps.design == LBR_LEGACY ? (u32)msr_read(MSR_LEGACY_TOP) : 0;
}

void lbr_read(const struct lbr *lbr, struct lbr_snapshot *snapshot)
{
    u32 top = read_top(lbr);
    size_t count = 0;

    for (; count < lbr->caps.depth; count++) {
        u32 offset = offset_of(lbr, top, count);
        u64 from = msr_read(lbr->from_msr + offset);

        if (!from)
            break;
        snapshot->records[count] =
            (struct lbr_words){from, msr_read(lbr->to_msr + offset),
                               lbr->info_msr ? msr_read(lbr->info_msr + offset) : 0};
    }
    snapshot->count = count;
}

/* Haswell leaves its TSX flags clear, yet without TSX it faults unless they extend the sign. */
static void write_record(const struct lbr *lbr, u32 offset, struct lbr_words words)
{
    if (lbr->caps.format == LBR_FORMAT_TSX_FLAGS && words.from & FROM_TOP_OF_SIGN)
        words.from |= FROM_TSX_FLAGS;
    msr_write(lbr->from_msr + offset, words.from);
    msr_write(lbr->to_msr + offset, words.to);
    if (lbr->info_msr)
        msr_write(lbr->info_msr + offset, words.info);
}

void lbr_load(const struct lbr *lbr, const struct lbr_snapshot *snapshot)
{
    size_t count = lbr->caps.features & LBR_HAS_CALL_STACK ? snapshot->count : 0;
    u32 top = read_top(lbr);

    if (lbr->caps.design == LBR_ARCHITECTURAL) {
        msr_write(MSR_DEPTH, lbr->caps.depth); /* empties them all */
    } else {
        for (size_t age = count; age < lbr->caps.depth; age++)
            write_record(lbr, offset_of(lbr, top, age), (struct lbr_words){0});
    }
    for (size_t age = 0; age < count; age++)
        write_record(lbr, offset_of(lbr, top, age), snapshot->records[age]);
}

bool lbr_is_frozen(const struct lbr *lbr)
{
    if (!lbr->caps.thaws_by_ack)
        return !(msr_read(MSR_DEBUG_CONTROL) & DEBUG_RECORD);
    return msr_read(lbr->caps.design == LBR_AMD_V2 ? MSR_AMD_STATUS : MSR_STATUS) & STATUS_FROZEN;
}

void lbr_thaw(const struct lbr *lbr)
{
    if (lbr->caps.thaws_by_ack)
        acknowledge_freeze(lbr);
    else
        msr_set_bits(MSR_DEBUG_CONTROL, DEBUG_RECORD);
}
