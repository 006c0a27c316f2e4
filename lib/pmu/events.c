#include "lib/pmu/events.h"

#define CODE_ZEN4_REF_CYCLES 0x100000120
#define CODE_BR_MISP_EXEC    0x7f89
#define REF_CYCLES_COUNTER   BIT(2)

const struct generic_names generic_names[GENERIC_EVENT_COUNT] = {
    [GENERIC_CYCLES] = {"cycles", "cpu-cycles"},
    [GENERIC_INSTRUCTIONS] = {"instructions", NULL},
    [GENERIC_BUS_CYCLES] = {"bus-cycles", NULL},
    [GENERIC_CACHE_REFERENCES] = {"cache-references", NULL},
    [GENERIC_CACHE_MISSES] = {"cache-misses", NULL},
    [GENERIC_BRANCHES] = {"branches", "branch-instructions"},
    [GENERIC_BRANCH_MISSES] = {"branch-misses", "branch-load-misses"},
    [GENERIC_REF_CYCLES] = {"ref-cycles", NULL},
    [GENERIC_FRONT_END_STALLS] = {"stalled-cycles-frontend", "idle-cycles-frontend"},
    [GENERIC_BACK_END_STALLS] = {"stalled-cycles-backend", "idle-cycles-backend"},
    [GENERIC_L1D_LOADS] = {"L1-dcache-loads", "mem-loads"},
    [GENERIC_L1D_LOAD_MISSES] = {"L1-dcache-load-misses", NULL},
    [GENERIC_L1D_STORES] = {"L1-dcache-stores", "mem-stores"},
    [GENERIC_L1I_MISSES] = {"L1-icache-load-misses", NULL},
    [GENERIC_LLC_LOADS] = {"LLC-loads", NULL},
    [GENERIC_LLC_LOAD_MISSES] = {"LLC-load-misses", NULL},
    [GENERIC_DTLB_LOADS] = {"dTLB-loads", NULL},
    [GENERIC_DTLB_LOAD_MISSES] = {"dTLB-load-misses", NULL},
    [GENERIC_DTLB_STORE_MISSES] = {"dTLB-store-misses", NULL},
    [GENERIC_ITLB_MISSES] = {"iTLB-load-misses", NULL},
};

/* Intel's architectural events are in the order of their bits in CPUID. */
#define LAST_ARCHITECTURAL GENERIC_BRANCH_MISSES

/* clang-format off */
static const u16 codes[GENERIC_EVENT_COUNT][EVENT_SET_COUNT] = {
/*                             Intel   Haswell Skylake Golden  Lion    Grace.  AMD     Zen 1   Zen 2 */
[GENERIC_CYCLES]            = {0x003c, 0x003c, 0x003c, 0x003c, 0x003c, 0x003c, 0x0076, 0x0076, 0x0076},
[GENERIC_INSTRUCTIONS]      = {0x00c0, 0x00c0, 0x00c0, 0x00c0, 0x00c0, 0x00c0, 0x00c0, 0x00c0, 0x00c0},
[GENERIC_BUS_CYCLES]        = {0x013c, 0x013c, 0x013c, 0x013c, 0x013c, 0x013c, 0,      0,      0     },
[GENERIC_CACHE_REFERENCES]  = {0x4f2e, 0x4f2e, 0x4f2e, 0x4f2e, 0x4f2e, 0x4f2e, 0x077d, 0xff60, 0xff60},
[GENERIC_CACHE_MISSES]      = {0x412e, 0x412e, 0x412e, 0x412e, 0x412e, 0x412e, 0x077e, 0x0964, 0x0964},
[GENERIC_BRANCHES]          = {0x00c4, 0x00c4, 0x00c4, 0x00c4, 0x00c4, 0x00c4, 0x00c2, 0x00c2, 0x00c2},
[GENERIC_BRANCH_MISSES]     = {0x00c5, 0x00c5, 0x00c5, 0x00c5, 0x00c5, 0x00c5, 0x00c3, 0x00c3, 0x00c3},
[GENERIC_FRONT_END_STALLS]  = {0,      0,      0,      0,      0,      0,      0x00d0, 0x0287, 0x00a9},
[GENERIC_BACK_END_STALLS]   = {0,      0,      0,      0,      0,      0,      0x00d1, 0x0187, 0     },
[GENERIC_L1D_LOADS]         = {0,      0x81d0, 0x81d0, 0x81d0, 0x81d0, 0x81d0, 0x0040, 0x0129, 0x0129},
[GENERIC_L1D_LOAD_MISSES]   = {0,      0x0151, 0x0151, 0x0151, 0x0551, 0,      0x0141, 0xc860, 0xc860},
[GENERIC_L1D_STORES]        = {0,      0x82d0, 0x82d0, 0x82d0, 0x82d0, 0x82d0, 0,      0x0229, 0x0229},
[GENERIC_L1I_MISSES]        = {0,      0x0280, 0x0283, 0xe424, 0xe424, 0x0280, 0x0081, 0x0081, 0x0081},
[GENERIC_LLC_LOADS]         = {0,      0x10d1, 0x10d1, 0x10d1, 0x10d1, 0,      0,      0,      0     },
[GENERIC_LLC_LOAD_MISSES]   = {0,      0x20d1, 0x20d1, 0x20d1, 0x20d1, 0,      0,      0,      0     },
[GENERIC_DTLB_LOADS]        = {0,      0x81d0, 0x81d0, 0x81d0, 0x81d0, 0x81d0, 0x0040, 0x0129, 0x0129},
[GENERIC_DTLB_LOAD_MISSES]  = {0,      0x0108, 0x0e08, 0x0e12, 0x0e12, 0x0e08, 0x0746, 0xf045, 0xf045},
[GENERIC_DTLB_STORE_MISSES] = {0,      0x0149, 0x0e49, 0x0e13, 0x0e13, 0x0e49, 0,      0,      0     },
[GENERIC_ITLB_MISSES]       = {0,      0x0185, 0x0e85, 0x0e11, 0x0e11, 0x0e85, 0x0385, 0xff85, 0xff85},
};
/* clang-format on */

static u64 ref_cycles_code(const struct pmu_caps *caps)
{
    if (caps->design == DESIGN_AMD_V2)
        return CODE_ZEN4_REF_CYCLES;
    return caps->fixed & REF_CYCLES_COUNTER ? CODE_INTEL_REF_CYCLES : 0;
}

static bool is_hidden(const struct pmu_caps *caps, enum generic_event event)
{
    return caps->design == DESIGN_INTEL && event <= LAST_ARCHITECTURAL &&
           !(caps->architectural_events & BIT(event - GENERIC_CYCLES));
}

bool pmu_has_stand_in(const struct pmu_caps *caps, enum generic_event event)
{
    return event == GENERIC_BRANCH_MISSES && caps->rules == RULES_NEHALEM && is_hidden(caps, event);
}

u64 pmu_generic_code(const struct pmu_caps *caps, enum generic_event event)
{
    if (caps->design == DESIGN_NONE || event == GENERIC_NONE)
        return 0;
    if (event == GENERIC_REF_CYCLES)
        return ref_cycles_code(caps);
    if (pmu_has_stand_in(caps, event))
        return CODE_BR_MISP_EXEC;
    return is_hidden(caps, event) ? 0 : codes[event][caps->events];
}
