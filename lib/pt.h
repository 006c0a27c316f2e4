/*
 * Intel PT: the layout of RTIT_CTL, what a processor can do, and whether it can do what is asked.
 */
#pragma once

#include "lib/cpuid.h"

#define RTIT_CTL_TRACE_EN    BIT(0)
#define RTIT_CTL_CYC_EN      BIT(1)
#define RTIT_CTL_OS          BIT(2)
#define RTIT_CTL_USER        BIT(3)
#define RTIT_CTL_CR3_FILTER  BIT(7)
#define RTIT_CTL_TOPA        BIT(8)
#define RTIT_CTL_MTC_EN      BIT(9)
#define RTIT_CTL_TSC_EN      BIT(10)
#define RTIT_CTL_DIS_RETC    BIT(11)
#define RTIT_CTL_BRANCH_EN   BIT(13)
#define RTIT_CTL_MTC_FREQ    ((u64)0xf << 14)
#define RTIT_CTL_CYC_THRESH  ((u64)0xf << 19)
#define RTIT_CTL_PSB_FREQ    ((u64)0xf << 24)
#define RTIT_CTL_ADDR_CFG(n) ((u64)0xf << (32 + 4 * (n)))
#define RTIT_CTL_ADDR_CFGS   ((u64)0xffff << 32)

#define PT_MAX_RANGES 4

enum pt_range_use {
    PT_RANGE_UNUSED,
    PT_RANGE_FILTER, /* trace only inside such ranges */
    PT_RANGE_STOP,   /* stop for good on entering it */
};

/* As the registers hold it: `last` is the address of its last byte. */
struct pt_range {
    u64 first, last;
};

static inline u64 rtit_get(u64 control, u64 field)
{
    return (control & field) >> __builtin_ctzll(field);
}

static inline u64 rtit_with(u64 control, u64 field, u64 value)
{
    return (control & ~field) | (value << __builtin_ctzll(field) & field);
}

struct pt_caps {
    bool present;
    bool topa, topa_multi_entry;
    bool cr3_filter, mtc;
    bool cyc_and_psb; /* one bit stands for CYC packets and for a choice of PSB period */
    u8 range_count;
    u16 mtc_periods, cyc_thresholds, psb_periods; /* bit n: the field may hold n */
    bool bdm106;                                  /* tracing without branches faults */
};

struct pt_caps pt_caps_of(const struct cpuid_table *cpuid);

/* A field of RTIT_CTL under perf's name for it. */
struct pt_term {
    const char *name;
    u64 field;
};

/* Ends in {0}. */
extern const struct pt_term pt_terms[];

/* `control` in the fields that are `stated`, and in the others the best that this processor has. */
u64 pt_with_defaults(const struct pt_caps *caps, u64 control, u64 stated);

struct pt_refusal {
    char text[160];
};

/* Whether the processor would accept this RTIT_CTL. If not, `refusal` names the term. */
bool pt_accepts(const struct pt_caps *caps, u64 control, struct pt_refusal *refusal);

/* A buffer is a ring of regions. Both its size and their number are powers of two. */
#define PT_MIN_REGION_SIZE (4 * KIB)
#define PT_MAX_REGION_SIZE (128 * MIB)
#define PT_MIN_REGIONS     2
#define PT_MAX_REGIONS     256

bool pt_accepts_buffer(u64 size, u64 regions, struct pt_refusal *refusal);
