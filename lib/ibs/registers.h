/* AMD's instruction-based sampling: the layouts of its registers. */
#pragma once

#include "lib/types.h"

/* A period is a multiple of this: the registers leave out its low four bits. */
#define IBS_PERIOD_STEP         16
#define IBS_MIN_PERIOD          0x90
#define IBS_MAX_PERIOD          0xffff0
#define IBS_MAX_EXTENDED_PERIOD 0x7fffff0 /* op sampling only */

union ibs_fetch_control {
    u64 raw;
    struct {
        u64 period : 16, count : 16, latency : 16;
        u64 enable : 1, valid : 1, completed : 1, cache_miss : 1;
        u64 physical_valid : 1, page_size : 2, l1_tlb_miss : 1, l2_tlb_miss : 1;
        u64 randomise : 1, l2_miss : 1;
        u64 l3_miss_only : 1, op_cache_miss : 1, l3_miss : 1; /* from Zen 4 */
        u64 : 2;
    };
};

union ibs_op_control {
    u64 raw;
    struct {
        u64 period : 16; /* bits 19:4 of it */
        u64 l3_miss_only : 1, enable : 1, valid : 1, counts_ops : 1;
        u64 period_high : 7; /* bits 26:20 of it */
        u64 : 5;
        u64 count_low : 7; /* random after a sample */
        u64 count_high : 20;
        u64 : 5;
    };
};

union ibs_op_data {
    u64 raw;
    struct {
        u64 completion_to_retire : 16, tag_to_retire : 16;
        u64 : 2;
        u64 is_return : 1, taken : 1, mispredicted : 1, is_branch : 1;
        u64 rip_invalid : 1, fused : 1, microcode : 1;
        u64 : 23;
    };
};

union ibs_op_data2 {
    u64 raw;
    struct {
        u64 source : 3;
        u64 : 1;
        u64 remote_node : 1, line_owned : 1; /* else it was modified */
        u64 source_high : 2;                 /* from Zen 4 */
        u64 : 56;
    };
};

union ibs_op_data3 {
    u64 raw;
    struct {
        u64 load : 1, store : 1, l1_tlb_miss : 1, l2_tlb_miss : 1;
        u64 l1_tlb_2m : 1, l1_tlb_1g : 1, l2_tlb_2m : 1, cache_miss : 1, misaligned : 1;
        u64 : 4;
        u64 write_combining : 1, uncached : 1, locked : 1, joined_pending_miss : 1;
        u64 linear_valid : 1, physical_valid : 1, l2_tlb_1g : 1, l2_miss : 1, prefetch : 1;
        u64 width : 4; /* 2^(n-1) bytes; 0 if unknown */
        u64 open_misses : 6, miss_latency : 16, tlb_refill_latency : 16;
    };
};

_Static_assert(sizeof(union ibs_fetch_control) == 8 && sizeof(union ibs_op_control) == 8 &&
                   sizeof(union ibs_op_data) == 8 && sizeof(union ibs_op_data2) == 8 &&
                   sizeof(union ibs_op_data3) == 8,
               "the fields fill one register each");

/* A sample's values, in the order of the MSRs and of perf's raw samples. */
enum ibs_op_value {
    IBS_OP_CONTROL,
    IBS_OP_RIP,
    IBS_OP_DATA,
    IBS_OP_DATA2,
    IBS_OP_DATA3,
    IBS_OP_LINEAR,
    IBS_OP_PHYSICAL,
    IBS_OP_BASIC_COUNT, /* then the branch target and DATA4, each where the processor has it */
    IBS_MAX_VALUES = IBS_OP_BASIC_COUNT + 2,
};

enum ibs_fetch_value {
    IBS_FETCH_CONTROL,
    IBS_FETCH_LINEAR,
    IBS_FETCH_PHYSICAL,
    IBS_FETCH_BASIC_COUNT, /* then the ITLB refill latency, where the processor has it */
};

static inline union ibs_op_control ibs_op_control_for(u64 period)
{
    return (union ibs_op_control){.period = (u16)bit_field(period, 19, 4),
                                  .period_high = period >> 20 & 0x7f};
}
