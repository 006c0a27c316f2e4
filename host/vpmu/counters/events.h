/* What the model can count, and the vendors' codes for it. */
#pragma once

#include "host/vpmu/base.h"

enum event {
    EVENT_CYCLES,
    EVENT_INSTRUCTIONS,
    EVENT_BRANCHES,

    /* These move only while the model runs. */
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

    EVENT_NOTHING,
    EVENT_END,
};

/* An event that the model lacks is EVENT_NOTHING, and the user is told once. */
enum event event_for_code(unsigned select, unsigned unit_mask, bool has_threshold);
