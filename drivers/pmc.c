#include "drivers/pmc.h"

#include "drivers/pmc_amd.h"
#include "drivers/pmc_intel.h"
#include "lib/pmu/placement.h"

#define TRIAL_VALUE 0x5a5a5a

static struct pmc locate(const struct pmc_bank *bank, unsigned number)
{
    u8 width = number < FIRST_FIXED_COUNTER ? bank->caps.general_width : bank->caps.fixed_width;
    struct pmc counter = {.rdpmc_index = number, .sign = BIT(width - 1), .global_bit = BIT(number)};

    bank->vendor->locate(bank, number, &counter);
    return counter;
}

/* An emulator may ignore these registers, and a hypervisor may fault on them. */
static bool keeps_a_value(const struct pmc_bank *bank)
{
    struct pmc first = locate(bank, (unsigned)__builtin_ctz(bank->caps.general));
    u64 control, value;

    if (!msr_try_read(first.control_msr, &control))
        return false;
    return control & CONTROL_ENABLE ||
           (msr_try_write(first.value_msr, TRIAL_VALUE) && msr_try_read(first.value_msr, &value) &&
            value == TRIAL_VALUE);
}

bool pmc_open(struct pmc_bank *bank, const struct cpuid_table *cpuid)
{
    *bank = (struct pmc_bank){.caps = pmu_caps_of(cpuid), .errata = pmc_errata_of(cpuid)};
    if (bank->caps.design == DESIGN_NONE)
        return false;
    bank->vendor = bank->caps.design == DESIGN_INTEL ? &pmc_intel : &pmc_amd;
    bank->vendor->open(bank);
    return keeps_a_value(bank);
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
