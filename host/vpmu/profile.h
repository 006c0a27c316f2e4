/* The real parts that the model can play. */
#pragma once

#include "host/vpmu/base.h"

enum vendor {
    VENDOR_INTEL,
    VENDOR_AMD,
};

/* CPUID 0x14, sub-leaves 0 and 1. */
struct pt_features {
    u32 controls, outputs;
    u8 range_count;
    u16 mtc_periods, cyc_thresholds, psb_periods;
};

#define PT_HAS_CR3_FILTER   BIT(0)
#define PT_HAS_CYC_AND_PSB  BIT(1)
#define PT_HAS_IP_FILTER    BIT(2)
#define PT_HAS_MTC          BIT(3)
#define PT_HAS_TOPA         BIT(0)
#define PT_HAS_MANY_REGIONS BIT(1)
#define PT_HAS_SINGLE_RANGE BIT(2)

/* CPUID 0x8000001B. */
#define IBS_HAS_BRANCH_TARGET  BIT(5)
#define IBS_HAS_LONG_PERIOD    BIT(6)
#define IBS_HAS_FETCH_EXTENDED BIT(9)
#define IBS_HAS_ZEN4           BIT(11)

struct profile {
    const char *name;
    enum vendor vendor;
    u32 signature;    /* CPUID 1, EAX */
    u32 highest_leaf; /* basic on Intel, extended on AMD */
    unsigned skid;    /* cycles from an overflow to its interrupt */

    /* Intel's architectural version. On AMD: 0 legacy, 1 PerfCtrExt, 2 PerfMonV2. */
    unsigned version;
    unsigned general_count, fixed_count, width;
    bool full_width_writes;
    bool hybrid; /* the counts are the E-cores'; P-cores have more */

    struct pt_features pt;
    bool pt_needs_branches; /* erratum BDM106 */

    u32 ibs;
    unsigned ibs_lvt; /* the extended LVT entry that firmware gave to IBS */
};

/* Ends the process, with the names that exist, if there is no such profile. */
const struct profile *profile_named(const char *name);

unsigned profile_family(const struct profile *profile);
