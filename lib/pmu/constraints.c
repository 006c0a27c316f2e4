#include "lib/pmu/constraints.h"

#define NO_COUNTER    0
#define ANY_COUNTER   UINT32_MAX
#define FIRST_TWO     0x3
#define FIRST_THREE   0x7
#define FIRST_FOUR    0xf
#define SECOND_THREE  0x38
#define EVEN_COUNTERS 0x55555555

#define MOST_SECOND_REGISTER_CODES 10

/* The first rule that matches holds. Where the vendors' lists are irregular, these are stricter. */
struct rule {
    u16 first_select, last_select;
    u8 unit_mask; /* or 0 for any */
    u32 counters;
};

/* clang-format off */
#define THE_REST 0x000, 0xfff, 0

static const struct rule no_rules[] = {{THE_REST, ANY_COUNTER}};

static const struct rule unknown_intel_rules[] = {
    {0xc0, 0xc0, 0x01, BIT(1)},      /* INST_RETIRED.PREC_DIST */
    {0xa4, 0xa4, 0x04, BIT(0)},      /* TOPDOWN.BAD_SPEC_SLOTS */
    {0xa4, 0xa4, 0x08, BIT(0)},      /* TOPDOWN.BR_MISPREDICT_SLOTS */
    {0x2e, 0x2e, 0,    ANY_COUNTER}, /* the architectural events */
    {0x3c, 0x3c, 0,    ANY_COUNTER},
    {0xc0, 0xc5, 0,    ANY_COUNTER},
    {THE_REST,         FIRST_FOUR},
};

static const struct rule core_2_rules[] = {
    {0x10, 0x10, 0, BIT(0)}, /* FP_COMP_OPS_EXE */
    {0x11, 0x13, 0, BIT(1)}, /* FP_ASSIST, MUL, DIV */
    {0x14, 0x18, 0, BIT(0)}, /* the divider's cycles */
    {0x19, 0x19, 0, BIT(1)}, /* DELAYED_BYPASS */
    {0xa1, 0xa1, 0, BIT(0)}, /* RS_UOPS_DISPATCHED */
    {0xc1, 0xc1, 0, BIT(0)}, /* Yonah's FP_COMP_INSTR_RET */
    {0xc9, 0xc9, 0, BIT(0)}, /* ITLB_MISS_RETIRED */
    {0xcb, 0xcb, 0, BIT(0)}, /* MEM_LOAD_RETIRED */
    {THE_REST,      ANY_COUNTER},
};

static const struct rule nehalem_rules[] = {
    {0x40, 0x43, 0, FIRST_TWO}, /* references to the L1 data cache */
    {0x48, 0x48, 0, FIRST_TWO}, /* L1D_PEND_MISS */
    {0x4c, 0x4e, 0, FIRST_TWO}, /* its prefetches */
    {0x51, 0x53, 0, FIRST_TWO}, /* its lines and locks */
    {0x60, 0x60, 0, BIT(0)},    /* OFFCORE_REQUESTS_OUTSTANDING */
    {0x63, 0x63, 0, FIRST_TWO}, /* CACHE_LOCK_CYCLES */
    {0xb3, 0xb3, 0, BIT(0)},    /* SNOOPQ_REQUESTS_OUTSTANDING */
    {THE_REST,      ANY_COUNTER},
};

/* Here and on Skylake there are more than four only where SMT is off. */
static const struct rule sandy_bridge_rules[] = {
    {0x48, 0x48, 0x01, BIT(2)},     /* L1D_PEND_MISS.PENDING */
    {0xa3, 0xa3, 0,    BIT(2)},     /* CYCLE_ACTIVITY */
    {0xc0, 0xc0, 0x01, BIT(1)},     /* INST_RETIRED.PREC_DIST */
    {0xcd, 0xcd, 0,    BIT(3)},     /* MEM_TRANS_RETIRED */
    {0x0e, 0x0e, 0x01, FIRST_FOUR}, /* UOPS_ISSUED */
    {0x3c, 0x3c, 0x02, FIRST_FOUR}, /* ONE_THREAD_ACTIVE */
    {0x79, 0x79, 0x02, FIRST_FOUR}, /* IDQ.EMPTY */
    {0x9c, 0xa0, 0,    FIRST_FOUR}, /* IDQ_UOPS_NOT_DELIVERED, UOP_DISPATCHES_CANCELLED */
    {0xb1, 0xb1, 0x01, FIRST_FOUR}, /* UOPS_EXECUTED */
    {0xbc, 0xbc, 0,    FIRST_FOUR}, /* PAGE_WALKER_LOADS */
    {0xc2, 0xc2, 0x01, FIRST_FOUR}, /* UOPS_RETIRED */
    {0xc4, 0xc5, 0x04, FIRST_FOUR}, /* the precise forms of all branches */
    {0xc7, 0xd4, 0,    FIRST_FOUR}, /* retired arithmetic, transactions and accesses */
    {THE_REST,         ANY_COUNTER},
};

static const struct rule skylake_rules[] = {
    {0xc0, 0xc0, 0x01, BIT(1)},     /* INST_RETIRED.PREC_DIST */
    {0xa3, 0xa3, 0x14, FIRST_FOUR}, /* CYCLE_ACTIVITY.STALLS_MEM_ANY */
    {0xc4, 0xc5, 0x04, FIRST_FOUR}, /* the precise forms of all branches */
    {0xc6, 0xc6, 0,    FIRST_FOUR}, /* FRONTEND_RETIRED */
    {0xcd, 0xd4, 0,    FIRST_FOUR}, /* retired accesses */
    {THE_REST,         ANY_COUNTER},
};

static const struct rule ice_lake_rules[] = {
    {0xc0, 0xc0, 0x01, NO_COUNTER},  /* INST_RETIRED.PREC_DIST has moved to a fixed one */
    {0x03, 0x0a, 0,    FIRST_FOUR},  /* blocked loads, and their TLB */
    {0x1f, 0x28, 0,    FIRST_FOUR},  /* L2 */
    {0x32, 0x32, 0,    FIRST_FOUR},  /* SW_PREFETCH_ACCESS */
    {0x48, 0x56, 0,    FIRST_FOUR},  /* L1D */
    {0x60, 0x8b, 0,    FIRST_FOUR},  /* outstanding requests, and the front end */
    {0xa3, 0xa3, 0x04, ANY_COUNTER}, /* CYCLE_ACTIVITY: three of them are free */
    {0xa3, 0xa3, 0x10, ANY_COUNTER},
    {0xa3, 0xa3, 0x14, ANY_COUNTER},
    {0xa3, 0xa3, 0,    FIRST_FOUR},
    {0xa8, 0xb0, 0,    FIRST_FOUR},  /* LSD to OFFCORE_REQUESTS */
    {0xb7, 0xbd, 0,    FIRST_FOUR},  /* TLB_FLUSH */
    {0xd0, 0xe6, 0,    FIRST_FOUR},  /* retired accesses, BACLEARS */
    {0xef, 0xf4, 0,    FIRST_FOUR},  /* L2's lines */
    {THE_REST,         ANY_COUNTER},
};

static const struct rule golden_cove_rules[] = {
    {0x2e, 0x2e, 0,    ANY_COUNTER}, /* two architectural events */
    {0x3c, 0x3c, 0,    ANY_COUNTER},
    {0x01, 0x8f, 0,    FIRST_FOUR},
    {0xa3, 0xa3, 0x04, ANY_COUNTER}, /* CYCLE_ACTIVITY: two of them are free */
    {0xa3, 0xa3, 0x10, ANY_COUNTER},
    {0xa3, 0xa3, 0,    FIRST_FOUR},
    {0xa4, 0xa4, 0x04, BIT(0)},      /* TOPDOWN.BAD_SPEC_SLOTS */
    {0xa4, 0xa4, 0x08, BIT(0)},      /* TOPDOWN.BR_MISPREDICT_SLOTS */
    {0xcd, 0xcd, 0x02, BIT(0)},      /* MEM_TRANS_RETIRED.STORE_SAMPLE */
    {0xce, 0xce, 0,    BIT(0)},      /* AMX_OPS_RETIRED */
    {0xd0, 0xdf, 0,    FIRST_FOUR},  /* retired accesses */
    {THE_REST,         ANY_COUNTER},
};

static const struct rule lion_cove_rules[] = {
    {0x20, 0x20, 0,    FIRST_FOUR}, /* OFFCORE_REQUESTS_OUTSTANDING */
    {0x48, 0x48, 0,    BIT(2)},     /* L1D_PENDING */
    {0x75, 0x75, 0,    BIT(2)},     /* INST_DECODED */
    {0xa3, 0xa3, 0x08, BIT(2)},     /* CYCLE_ACTIVITY, for L1D */
    {0xa3, 0xa3, 0x0c, BIT(2)},
    {0xa4, 0xa4, 0x04, BIT(0)},     /* TOPDOWN.BAD_SPEC_SLOTS */
    {0xa4, 0xa4, 0x08, BIT(0)},     /* TOPDOWN.BR_MISPREDICT_SLOTS */
    {0xa4, 0xa4, 0x10, BIT(3)},     /* TOPDOWN.MEMORY_BOUND_SLOTS */
    {0xb1, 0xb1, 0x01, BIT(3)},     /* UOPS_EXECUTED */
    {0xcd, 0xcd, 0x02, FIRST_TWO},  /* MEM_TRANS_RETIRED.STORE_SAMPLE */
    {0xd0, 0xdf, 0,    FIRST_FOUR}, /* retired accesses */
    {THE_REST,         ANY_COUNTER},
};

static const struct rule bulldozer_rules[] = {
    {0x000, 0x01f, 0, BIT(3)},       /* the floating-point unit */
    {0x02d, 0x02e, 0, BIT(3)},
    {0x08f, 0x08f, 0, BIT(0)},       /* three of the instruction cache's */
    {0x187, 0x188, 0, BIT(0)},
    {0x0c0, 0x0cf, 0, ANY_COUNTER},  /* retirement */
    {0x1c0, 0x1c0, 0, SECOND_THREE}, /* of x87 operations */
    {0x0e0, 0x0ff, 0, NO_COUNTER},   /* the northbridge has counters of its own */
    {0x1e0, 0x1ff, 0, NO_COUNTER},
    {0x4e0, 0x4ff, 0, NO_COUNTER},
    {THE_REST,        FIRST_THREE},
};

static const struct rule zen_rules[] = {
    {ZEN_SELECT_FLOPS, ZEN_SELECT_FLOPS, 0, EVEN_COUNTERS},
    {THE_REST, ANY_COUNTER},
};

/* The codes, by the register that they depend on. */
#define OFFCORE        0x01b7, 0x01bb
#define LATER_OFFCORE  0x012a, 0x012b
#define ATOM_OFFCORE   0x01b7, 0x02b7, 0x0127, 0x0227 /* the last two are snoops */
#define LATENCY        0x01cd
#define FIRST_LATENCY  0x100b
#define ATOM_LATENCY   0x05d0
#define FRONTEND       0x01c6
#define LATER_FRONTEND 0x01c6, 0x02c6, 0x03c6, 0x04c2, 0x40ad

static const struct {
    const struct rule *rules;
    u16 need_second_register[MOST_SECOND_REGISTER_CODES];
} rule_sets[RULE_SET_COUNT] = {
    [RULES_NONE]          = {no_rules,            {0}},
    [RULES_UNKNOWN_INTEL] = {unknown_intel_rules, {OFFCORE, LATER_OFFCORE, LATENCY, LATER_FRONTEND}},
    [RULES_CORE_2]        = {core_2_rules,        {0}},
    [RULES_NEHALEM]       = {nehalem_rules,       {OFFCORE, FIRST_LATENCY}},
    [RULES_SANDY_BRIDGE]  = {sandy_bridge_rules,  {OFFCORE, LATENCY}},
    [RULES_SKYLAKE]       = {skylake_rules,       {OFFCORE, LATENCY, FRONTEND}},
    [RULES_ICE_LAKE]      = {ice_lake_rules,      {OFFCORE, LATENCY, FRONTEND}},
    [RULES_GOLDEN_COVE]   = {golden_cove_rules,   {LATER_OFFCORE, LATENCY, LATER_FRONTEND}},
    [RULES_LION_COVE]     = {lion_cove_rules,     {LATER_OFFCORE, LATENCY, LATER_FRONTEND}},
    [RULES_ATOM]          = {no_rules,            {ATOM_OFFCORE, ATOM_LATENCY}},
    [RULES_BULLDOZER]     = {bulldozer_rules,     {0}},
    [RULES_ZEN]           = {zen_rules,           {0}},
};
/* clang-format on */

u32 pmu_wired_counters(enum rule_set rules, u64 code)
{
    u64 select = (code & CODE_SELECT) | (code & CODE_SELECT_HIGH) >> 24;
    u64 unit_mask = (code & CODE_UNIT_MASK) >> 8;
    const struct rule *rule = rule_sets[rules].rules;

    while (select < rule->first_select || select > rule->last_select ||
           (rule->unit_mask && rule->unit_mask != unit_mask))
        rule++;
    return rule->counters;
}

bool pmu_needs_second_register(enum rule_set rules, u64 code)
{
    const u16 *codes = rule_sets[rules].need_second_register;

    for (size_t i = 0; i < MOST_SECOND_REGISTER_CODES && codes[i]; i++) {
        if (codes[i] == (code & (CODE_SELECT | CODE_UNIT_MASK)))
            return true;
    }
    return false;
}
