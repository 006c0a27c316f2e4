/* AMD's instruction-based sampling. An op is an instruction, and a fetch is one line of code. */
#pragma once

#include "host/vpmu/model/model.h"

/* In the order of their MSRs. */
enum ibs_register {
    IBS_FETCH_CONTROL,
    IBS_FETCH_LINEAR,
    IBS_FETCH_PHYSICAL,
    IBS_OP_CONTROL,
    IBS_OP_RIP,
    IBS_OP_DATA,
    IBS_OP_DATA2,
    IBS_OP_DATA3,
    IBS_DATA_LINEAR,
    IBS_DATA_PHYSICAL,
    IBS_CONTROL,
    IBS_BRANCH_TARGET,
    IBS_FETCH_EXTENDED,
    IBS_OP_DATA4,
    IBS_REGISTER_END,
};

#define FETCH_PERIOD         BITS(15, 0)  /* in sixteens */
#define FETCH_COUNT          BITS(31, 16) /* likewise */
#define FETCH_LATENCY        BITS(47, 32)
#define FETCH_ENABLE         BIT(48)
#define FETCH_VALID          BIT(49)
#define FETCH_COMPLETED      BIT(50)
#define FETCH_L1_MISS        BIT(51)
#define FETCH_PHYSICAL_VALID BIT(52)
#define FETCH_PAGE_SIZE      BITS(54, 53)
#define FETCH_L1_TLB_MISS    BIT(55)
#define FETCH_L2_TLB_MISS    BIT(56)
#define FETCH_RANDOMISE      BIT(57)
#define FETCH_L2_MISS        BIT(58)
#define FETCH_L3_MISSES_ONLY BIT(59)
#define FETCH_OP_CACHE_MISS  BIT(60)
#define FETCH_L3_MISS        BIT(61)

#define OP_PERIOD         BITS(15, 0) /* in sixteens */
#define OP_L3_MISSES_ONLY BIT(16)
#define OP_ENABLE         BIT(17)
#define OP_VALID          BIT(18)
#define OP_COUNTS_OPS     BIT(19)
#define OP_PERIOD_HIGH    BITS(26, 20) /* in place */
#define OP_COUNT          BITS(58, 32)
#define OP_COUNT_HIGH     BITS(58, 52)

enum {
    IBS_PERIOD_UNIT = 16
};

struct ibs {
    u64 registers[IBS_REGISTER_END]; /* the controls lack their counts */
    u64 fetch_count, op_count;
    u64 northbridge_config;
    u64 random; /* the same series on every run */
};

static inline bool ibs_is_enabled(const struct ibs *ibs)
{
    return ibs->registers[IBS_FETCH_CONTROL] & FETCH_ENABLE ||
           ibs->registers[IBS_OP_CONTROL] & OP_ENABLE;
}

static inline u64 ibs_op_period(u64 control)
{
    return field_of(control, OP_PERIOD) * IBS_PERIOD_UNIT | (control & OP_PERIOD_HIGH);
}

/* The low bits with which a count starts again after a sample. */
u64 ibs_random(struct ibs *ibs, unsigned width);

/* K10 lacks the fields that later parts added without a CPUID bit. */
bool ibs_is_first_generation(void);

void ibs_see_fetch(struct cpu *cpu, const struct lookup *fetch);
void ibs_see_run(struct cpu *cpu, const struct modelled_run *modelled);
