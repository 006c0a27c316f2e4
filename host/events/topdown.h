/* The vendors' formulas, from counts to shares of a core's pipeline slots. */
#pragma once

#include "lib/pmu/topdown.h"

/* Each part of level 1 is followed by its two of level 2. */
enum slot_use {
    USE_RETIRING,
    USE_LIGHT,
    USE_HEAVY,
    USE_BAD_SPECULATION,
    USE_MISPREDICTS,
    USE_CLEARS,
    USE_FRONT_END,
    USE_FETCH_LATENCY,
    USE_FETCH_BANDWIDTH,
    USE_BACK_END,
    USE_MEMORY,
    USE_CORE,
    USE_SIBLING,
    USE_COUNT,
};

#define USES_A_PART 3

struct topdown_counts {
    u64 present; /* a bit for each input */
    double of[INPUT_COUNT];
};

struct topdown_shares {
    double slots;         /* 0 if none was counted, and then there are no shares */
    double of[USE_COUNT]; /* from 0 to 1; NAN where the counts do not tell */
};

struct topdown_shares topdown_shares_of(enum topdown_design design,
                                        const struct topdown_counts *counts);

/* The largest part of level 1; or the larger half of that, where level 2 is known. */
enum slot_use topdown_main_use(const struct topdown_shares *shares);
