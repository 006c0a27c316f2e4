/* What the model can count, and the vendors' codes for it. */
#pragma once

#include "host/vpmu/profile.h"

/* The event select register, as far as both vendors agree. */
#define SELECT_EVENT     BITS(7, 0)
#define SELECT_UNIT_MASK BITS(15, 8)
#define SELECT_USER      BIT(16)
#define SELECT_KERNEL    BIT(17)
#define SELECT_EDGE      BIT(18)
#define SELECT_PIN       BIT(19)
#define SELECT_INTERRUPT BIT(20)
#define SELECT_ENABLE    BIT(22)
#define SELECT_INVERT    BIT(23)
#define SELECT_THRESHOLD BITS(31, 24)
#define SELECT_COMMON    (BITS(20, 0) | BITS(31, 22))

#define SELECT_HIGH_EVENT       BITS(35, 32) /* AMD, as are the next two */
#define SELECT_GUEST_ONLY       BIT(40)
#define SELECT_HOST_ONLY        BIT(41)
#define SELECT_EQUAL            BIT(36) /* Intel, as is the next */
#define SELECT_SECOND_UNIT_MASK BITS(47, 40)

static inline unsigned event_number(u64 select)
{
    return (unsigned)(field_of(select, SELECT_EVENT) | field_of(select, SELECT_HIGH_EVENT) << 8);
}

enum event {
    EVENT_CYCLES,
    EVENT_INSTRUCTIONS,
    EVENT_BRANCHES,

    /* These move only while the model runs, and many only at model_catch_up(). */
    EVENT_CONDITIONAL_BRANCHES,
    EVENT_TAKEN_BRANCHES,
    EVENT_CALLS,
    EVENT_RETURNS,
    EVENT_FAR_BRANCHES,
    EVENT_LOADS,
    EVENT_STORES,
    EVENT_LOADS_AND_STORES,
    EVENT_BRANCH_MISSES,
    EVENT_FETCHES,
    EVENT_L1I_MISSES,
    EVENT_L1D_MISSES,
    EVENT_L2_REFERENCES,
    EVENT_L2_MISSES,
    EVENT_L3_MISSES,
    EVENT_LOAD_L1_HITS,
    EVENT_LOAD_L1_MISSES,
    EVENT_LOAD_L2_MISSES,
    EVENT_LOAD_L3_MISSES,
    EVENT_L1_ITLB_MISSES,
    EVENT_L1_DTLB_MISSES,
    EVENT_FETCH_WALKS,
    EVENT_DATA_WALKS,
    EVENT_LOAD_WALKS,
    EVENT_STORE_WALKS,
    EVENT_FRONT_END_STALLS,
    EVENT_BACK_END_STALLS,
    EVENT_SLOW_LOADS, /* above the latency threshold, and only with PEBS */

    /* These follow from the others, in slots.c, and may come several to a cycle. */
    EVENT_SLOTS,
    EVENT_RETIRED_SLOTS,
    EVENT_WASTED_SLOTS,
    EVENT_DISPATCHED_SLOTS,
    EVENT_FRONT_END_SLOTS,
    EVENT_BACK_END_SLOTS,
    EVENT_MEMORY_SLOTS,
    EVENT_CORE_SLOTS,
    EVENT_RECOVERY_CYCLES,
    EVENT_STARVED_CYCLES,
    EVENT_STALL_CYCLES,
    EVENT_BACK_END_CYCLES,
    EVENT_NEVER, /* what does not befall this core, such as a machine clear */

    EVENT_NOTHING,
    EVENT_END,
};

enum {
    OFFCORE_RSP_0,
    OFFCORE_RSP_1,
    PEBS_FRONTEND,
    NO_SECOND_REGISTER,
};

unsigned second_register_of(enum core_design design, u64 select);

/* Each gives EVENT_END for what the model lacks. */
enum event event_of_select(enum core_design design, u64 select, u64 second);
enum event event_of_fixed_counter(unsigned index);
