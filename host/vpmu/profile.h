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

/* Each has its own event codes, and its own rules for them. They are bits, for tables to combine.
 */
enum core_design {
    CORE_YONAH = 1 << 0,
    CORE_HASWELL = 1 << 1, /* and Broadwell */
    CORE_SKYLAKE = 1 << 2,
    CORE_GOLDEN_COVE = 1 << 3,
    CORE_LION_COVE = 1 << 4,
    CORE_ATOM = 1 << 5,
    CORE_K10 = 1 << 6,
    CORE_ZEN = 1 << 7,
};

#define COVES       (CORE_GOLDEN_COVE | CORE_LION_COVE)
#define OLDER_CORES (CORE_HASWELL | CORE_SKYLAKE)
#define BIG_CORES   (OLDER_CORES | COVES)
#define INTEL_CORES (CORE_YONAH | BIG_CORES | CORE_ATOM)
#define AMD_CORES   (CORE_K10 | CORE_ZEN)

struct core {
    enum core_design design;
    unsigned general_count;
    u32 fixed; /* a bit for each counter */
};

struct profile {
    const char *name;
    enum vendor vendor;
    u32 signature;    /* CPUID 1, EAX */
    u32 highest_leaf; /* basic on Intel, extended on AMD */
    unsigned skid;    /* cycles from an overflow to its interrupt */

    /* Intel's architectural version. On AMD: 0 legacy, 1 PerfCtrExt, 2 PerfMonV2. */
    unsigned version;
    struct core core, efficient_core; /* the second only on a hybrid part */
    unsigned width;
    bool full_width_writes;
    unsigned pebs_format; /* 0 for no PEBS */

    struct pt_features pt;
    bool pt_needs_branches; /* erratum BDM106 */
    bool pt_has_stray_fup;  /* erratum BDM70 */

    bool has_prefetch_control; /* AMD's */

    u32 ibs;
    unsigned ibs_lvt; /* the extended LVT entry that firmware gave to IBS, if it gave one */
};

/* Ends in {0}. */
extern const struct profile vpmu_profiles[];

static inline bool profile_is_hybrid(const struct profile *profile)
{
    return profile->efficient_core.design;
}

#define LEAF_OWN_COUNTERS 0x23

/* Such a part also has the second unit mask, and the test for an equal threshold. */
static inline bool profile_lists_own_counters(const struct profile *profile)
{
    return profile->vendor == VENDOR_INTEL && profile->highest_leaf >= LEAF_OWN_COUNTERS;
}
