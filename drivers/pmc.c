#include "drivers/pmc.h"

#include "drivers/pmc_amd.h"
#include "drivers/pmc_intel.h"
#include "lib/pmu/events.h"
#include "lib/pmu/placement.h"

#define TRIAL_VALUE 0x5a5a5a
#define TRIAL_TURNS 100

static struct pmc locate(const struct pmc_bank *bank, unsigned number)
{
    u8 width = number < FIRST_FIXED_COUNTER ? bank->caps.general_width : bank->caps.fixed_width;
    struct pmc counter = {.rdpmc_index = number, .sign = BIT(width - 1), .global_bit = BIT(number)};

    bank->vendor->locate(bank, number, &counter);
    return counter;
}

/* Where there is a global control, the counter must be on there too. */
static bool run_briefly(const struct pmc_bank *bank, const struct pmc *counter)
{
    u64 enabled = 0;

    if (bank->enable_msr && !(msr_try_read(bank->enable_msr, &enabled) &&
                              msr_try_write(bank->enable_msr, enabled | counter->global_bit)))
        return false;
    msr_try_write(counter->control_msr, CODE_INSTRUCTIONS | CONTROL_KERNEL | CONTROL_ENABLE);
    spin_turns(TRIAL_TURNS);
    msr_try_write(counter->control_msr, 0);
    return !bank->enable_msr || msr_try_write(bank->enable_msr, enabled);
}

/* An emulator may ignore these registers, and a hypervisor may fault on them or never count. */
static bool first_one_counts(const struct pmc_bank *bank)
{
    struct pmc first = locate(bank, (unsigned)__builtin_ctz(bank->caps.general));
    u64 control, value;

    if (!msr_try_read(first.control_msr, &control))
        return false;
    if (control & CONTROL_ENABLE)
        return true; /* the firmware's */
    if (!msr_try_write(first.value_msr, TRIAL_VALUE) || !run_briefly(bank, &first) ||
        !msr_try_read(first.value_msr, &value))
        return false;
    return value > TRIAL_VALUE || (value == TRIAL_VALUE && bank->errata.aak100);
}

bool pmc_open(struct pmc_bank *bank, const struct cpuid_table *cpuid)
{
    *bank = (struct pmc_bank){.caps = pmu_caps_of(cpuid), .errata = pmc_errata_of(cpuid)};
    if (bank->caps.design == DESIGN_NONE)
        return false;
    bank->vendor = bank->caps.design == DESIGN_INTEL ? &pmc_intel : &pmc_amd;
    bank->vendor->open(bank);
    return first_one_counts(bank);
}

u64 pmc_clear(struct pmc_bank *bank)
{
    u64 were_on = 0;

    bank->count = 0;
    bank->global_bits = 0;
    pmc_stop(bank);
    for (u32 rest = bank->caps.general; rest; rest &= rest - 1) {
        struct pmc counter = locate(bank, (unsigned)__builtin_ctz(rest));

        if (msr_read(counter.control_msr) & CONTROL_ENABLE)
            were_on |= counter.global_bit;
        msr_write(counter.control_msr, 0);
    }
    if (bank->caps.fixed)
        were_on |= (u64)bank->vendor->clear_fixed() << FIRST_FIXED_COUNTER;
    pmc_acknowledge(bank, pmu_counters(&bank->caps));
    if (bank->vendor->release)
        bank->vendor->release(bank);
    return were_on;
}

static const struct pmc *add_one(struct pmc_bank *bank, unsigned number, u64 control)
{
    struct pmc *counter = &bank->counters[bank->count++];

    *counter = locate(bank, number);
    counter->control = control;
    bank->global_bits |= counter->global_bit;
    pmc_write(counter, 0);
    if (number >= FIRST_FIXED_COUNTER)
        bank->vendor->program_fixed(number - FIRST_FIXED_COUNTER, control);
    else if (bank->enable_msr)
        msr_write(counter->control_msr, control | CONTROL_ENABLE);
    return counter;
}

const struct pmc *pmc_add(struct pmc_bank *bank, unsigned number, u64 control)
{
    if (bank->vendor->claim)
        bank->vendor->claim(bank, number);

    /* The helper has to be on first. */
    if (number < FIRST_FIXED_COUNTER && pmu_needs_pair(&bank->caps, control))
        add_one(bank, number + 1, CODE_AMD_MERGE);
    return add_one(bank, number, control);
}

void pmc_start(const struct pmc_bank *bank)
{
    if (bank->enable_msr) {
        msr_write(bank->enable_msr, bank->global_bits);
        return;
    }
    for (size_t i = 0; i < bank->count; i++)
        msr_write(bank->counters[i].control_msr, bank->counters[i].control | CONTROL_ENABLE);
}

void pmc_stop(const struct pmc_bank *bank)
{
    if (bank->enable_msr) {
        msr_write(bank->enable_msr, 0);
        return;
    }
    for (size_t i = bank->count; i--;)
        msr_write(bank->counters[i].control_msr, bank->counters[i].control);
}
