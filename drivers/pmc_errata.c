#include "drivers/pmc_errata.h"

#include "lib/pmu/events.h"

#define LEAF_MORE_FEATURES  0x7
#define RTM_ALWAYS_ABORTS   BIT(11)
#define HAS_TSX_FORCE_ABORT BIT(13)

#define FIRST_LEAKING_SELECT 0xd0 /* retired loads and stores */
#define LAST_LEAKING_SELECT  0xd3

#define LEAST_LOAD       2 /* some parts are unreliable with one event to go */
#define LEAST_SAFE_LOAD  32
#define LEAST_HSW11_LOAD 128
#define BDM55_STEP       64

static struct pmc_errata errata_of_model(u32 model)
{
    switch (model) {
    case 0x1a: /* Nehalem */
    case 0x1e:
    case 0x1f:
    case 0x2e:
        return (struct pmc_errata){.short_loads = true, .aak100 = true};
    case 0x25: /* Westmere */
    case 0x2c:
    case 0x2f:
        return (struct pmc_errata){.aak100 = true};
    case 0x2a: /* Sandy Bridge */
    case 0x2d:
    case 0x3a: /* Ivy Bridge */
    case 0x3e:
        return (struct pmc_errata){.hsd29 = true};
    case 0x3c: /* Haswell */
    case 0x3f:
    case 0x45:
    case 0x46:
        return (struct pmc_errata){.short_loads = true, .hsw11 = true, .hsd29 = true};
    case 0x3d: /* Broadwell */
    case 0x47:
    case 0x4f:
    case 0x56:
        return (struct pmc_errata){.hsw11 = true, .bdm55 = true};
    default:
        return (struct pmc_errata){0};
    }
}

struct pmc_errata pmc_errata_of(const struct cpuid_table *cpuid)
{
    struct cpu_identity cpu = cpuid_identity(cpuid);
    u32 features = cpuid_get(cpuid, LEAF_MORE_FEATURES, 0).edx;

    if (cpu.vendor != VENDOR_INTEL || cpu.family != 6)
        return (struct pmc_errata){0};

    struct pmc_errata errata = errata_of_model(cpu.model);
    errata.tsx_takes_counter_3 = features & HAS_TSX_FORCE_ABORT && !(features & RTM_ALWAYS_ABORTS);
    return errata;
}

struct pmc_load_rule pmc_load_rule_for(const struct pmc_errata *errata, u64 code)
{
    if (errata->hsw11 && (code & (CODE_SELECT | CODE_UNIT_MASK)) == CODE_PREC_DIST)
        return (struct pmc_load_rule){LEAST_HSW11_LOAD, errata->bdm55 ? BDM55_STEP : 1};
    return (struct pmc_load_rule){errata->short_loads ? LEAST_SAFE_LOAD : LEAST_LOAD, 1};
}

bool pmc_leaks_to_sibling(const struct pmc_errata *errata, u64 code)
{
    u64 select = code & CODE_SELECT;

    return errata->hsd29 && select >= FIRST_LEAKING_SELECT && select <= LAST_LEAKING_SELECT;
}
