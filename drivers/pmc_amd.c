#include "drivers/pmc_amd.h"

#define MSR_LEGACY_FIRST_CONTROL 0xc0010000
#define MSR_LEGACY_FIRST_COUNTER 0xc0010004
#define MSR_FIRST_CONTROL        0xc0010200
#define MSR_FIRST_COUNTER        0xc0010201
#define MSR_STRIDE               2
#define MSR_GLOBAL_CONTROL       0xc0000301
#define MSR_GLOBAL_STATUS_CLEAR  0xc0000302

static void open(struct pmc_bank *bank)
{
    bank->has_wide_writes = true;
    if (pmu_has_global_control(&bank->caps)) {
        bank->enable_msr = MSR_GLOBAL_CONTROL;
        bank->acknowledge_msr = MSR_GLOBAL_STATUS_CLEAR;
    }
}

static void locate(const struct pmc_bank *bank, unsigned number, struct pmc *counter)
{
    counter->write_mask = pmc_mask(counter);
    if (bank->caps.design == DESIGN_AMD_LEGACY) {
        counter->control_msr = MSR_LEGACY_FIRST_CONTROL + number;
        counter->value_msr = MSR_LEGACY_FIRST_COUNTER + number;
    } else {
        counter->control_msr = MSR_FIRST_CONTROL + number * MSR_STRIDE;
        counter->value_msr = MSR_FIRST_COUNTER + number * MSR_STRIDE;
    }
}

const struct pmc_vendor pmc_amd = {.open = open, .locate = locate};
