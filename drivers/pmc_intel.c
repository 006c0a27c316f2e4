#include "drivers/pmc_intel.h"

#define MSR_FIRST_COUNTER       0xc1 /* a write keeps 32 bits, and extends their sign */
#define MSR_TSX_FORCE_ABORT     0x10f
#define MSR_FIRST_CONTROL       0x186
#define MSR_FIRST_OFFCORE       0x1a6
#define MSR_DEBUG_CONTROL       0x1d9
#define MSR_FIRST_FIXED_COUNTER 0x309
#define MSR_CAPABILITIES        0x345
#define MSR_FIXED_CONTROL       0x38d
#define MSR_GLOBAL_STATUS       0x38e
#define MSR_GLOBAL_CONTROL      0x38f
#define MSR_GLOBAL_STATUS_RESET 0x390
#define MSR_PEBS_ENABLE         0x3f1
#define MSR_FRONT_END           0x3f7
#define MSR_FIRST_WIDE_COUNTER  0x4c1

/* Version 6 has every counter in a range of its own too. It serves for those that are new. */
#define FIXED_BEFORE_V6      4
#define MSR_V6_FIRST_COUNTER 0x1900
#define MSR_V6_FIRST_CONTROL 0x1901
#define MSR_V6_FIRST_FIXED   0x1980
#define MSR_V6_STRIDE        4

#define CAPABILITY_WIDE_WRITES BIT(13)
#define DEBUG_FREEZE_IN_SMM    BIT(14)
#define STATUS_TRACE           BIT(55)
#define RDPMC_FIXED            ((u32)1 << 30)

#define ABORT_TRANSACTIONS BIT(0)
#define TSX_COUNTER        3

#define FIXED_KERNEL     BIT(0)
#define FIXED_USER       BIT(1)
#define FIXED_INTERRUPT  BIT(3)
#define FIXED_ADAPTIVE   BIT(32)
#define FIXED_FIELD_BITS 4

static void open(struct pmc_bank *bank)
{
    u64 capabilities;

    bank->has_wide_writes = bank->caps.has_capability_msr &&
                            msr_try_read(MSR_CAPABILITIES, &capabilities) &&
                            capabilities & CAPABILITY_WIDE_WRITES;
    if (pmu_has_global_control(&bank->caps)) {
        bank->enable_msr = MSR_GLOBAL_CONTROL;
        bank->acknowledge_msr = MSR_GLOBAL_STATUS_RESET;
    }
}

static void locate(const struct pmc_bank *bank, unsigned number, struct pmc *counter)
{
    counter->write_mask = pmc_mask(counter); /* a bit above the width would fault */
    if (number >= FIRST_FIXED_COUNTER) {
        unsigned index = number - FIRST_FIXED_COUNTER;

        counter->rdpmc_index = RDPMC_FIXED + index;
        counter->value_msr = index >= FIXED_BEFORE_V6 && bank->caps.version >= NEW_RANGE_VERSION
                                 ? MSR_V6_FIRST_FIXED + index * MSR_V6_STRIDE
                                 : MSR_FIRST_FIXED_COUNTER + index;
    } else if (number >= COUNTERS_IN_OLD_RANGES) {
        counter->control_msr = MSR_V6_FIRST_CONTROL + number * MSR_V6_STRIDE;
        counter->value_msr = MSR_V6_FIRST_COUNTER + number * MSR_V6_STRIDE;
    } else if (bank->has_wide_writes) {
        counter->control_msr = MSR_FIRST_CONTROL + number;
        counter->value_msr = MSR_FIRST_WIDE_COUNTER + number;
    } else {
        counter->control_msr = MSR_FIRST_CONTROL + number;
        counter->value_msr = MSR_FIRST_COUNTER + number;
        counter->write_mask = UINT32_MAX;
    }
}

static void program_fixed(unsigned index, u64 control)
{
    u64 field = (control & CONTROL_KERNEL ? FIXED_KERNEL : 0) |
                (control & CONTROL_USER ? FIXED_USER : 0) |
                (control & CONTROL_INTERRUPT ? FIXED_INTERRUPT : 0) |
                (control & CONTROL_ADAPTIVE ? FIXED_ADAPTIVE : 0);

    msr_set_bits(MSR_FIXED_CONTROL, field << index * FIXED_FIELD_BITS);
}

static u32 clear_fixed(void)
{
    u32 were_on = 0;

    for (u64 fields = msr_read(MSR_FIXED_CONTROL), bit = 1; fields; bit <<= 1) {
        were_on |= fields & (FIXED_KERNEL | FIXED_USER) ? (u32)bit : 0;
        fields >>= FIXED_FIELD_BITS;
    }
    msr_write(MSR_FIXED_CONTROL, 0);
    return were_on;
}

/* The cure for AAK100: a moment of these events, one on each counter, resets the counting logic. */
static void reset_counting_logic(const struct pmc_bank *bank)
{
    static const u8 selects[] = {0xb5, 0xd2, 0xb1, 0xb1};
    const u64 all = BIT(ARRAY_SIZE(selects)) - 1;

    if (!bank->enable_msr || (bank->caps.general & all) != all)
        return; /* a hypervisor's counters, under this model's name */
    for (u32 i = 0; i < ARRAY_SIZE(selects); i++) {
        msr_write(MSR_FIRST_CONTROL + i,
                  selects[i] | CONTROL_USER | CONTROL_KERNEL | CONTROL_ENABLE);
        msr_write(MSR_FIRST_COUNTER + i, 0);
    }
    msr_write(MSR_GLOBAL_CONTROL, all);
    msr_write(MSR_GLOBAL_CONTROL, 0);
    for (u32 i = 0; i < ARRAY_SIZE(selects); i++)
        msr_write(MSR_FIRST_CONTROL + i, 0);
}

static void claim(const struct pmc_bank *bank, unsigned number)
{
    if (bank->errata.aak100 && !bank->count)
        reset_counting_logic(bank);
    if (bank->errata.tsx_takes_counter_3 && number == TSX_COUNTER)
        msr_write(MSR_TSX_FORCE_ABORT, ABORT_TRANSACTIONS);
}

static void clear_if_present(u32 msr, u64 kept)
{
    u64 value;

    if (msr_try_read(msr, &value) && value & ~kept)
        msr_try_write(msr, value & kept);
}

/* Firmware may leave branch records on, or PEBS, or counters that freeze at their interrupt. */
static void release(const struct pmc_bank *bank)
{
    clear_if_present(MSR_DEBUG_CONTROL, DEBUG_FREEZE_IN_SMM);
    clear_if_present(MSR_PEBS_ENABLE, 0);
    if (bank->errata.tsx_takes_counter_3)
        msr_write(MSR_TSX_FORCE_ABORT, 0);
}

const struct pmc_vendor pmc_intel = {open, locate, program_fixed, clear_fixed, claim, release};

bool pmc_intel_take_trace_interrupt(void)
{
    if (!(msr_read(MSR_GLOBAL_STATUS) & STATUS_TRACE))
        return false;
    msr_write(MSR_GLOBAL_STATUS_RESET, STATUS_TRACE);
    return true;
}

/* A hypervisor may fault on these registers, or ignore them. */
bool pmc_intel_set_second(enum second_register which, u64 value)
{
    u32 msr = which == SECOND_FRONT_END ? MSR_FRONT_END : MSR_FIRST_OFFCORE + which;
    u64 kept;

    return msr_try_write(msr, value) && msr_try_read(msr, &kept) && kept == value;
}
