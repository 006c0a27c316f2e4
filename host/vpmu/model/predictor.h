/* The modelled branch predictor: gshare, last targets and a return stack. */
#pragma once

#include "host/vpmu/instruction.h"

enum {
    PREDICTOR_COUNTERS = 16384,
    PREDICTOR_TARGETS = 1024,
    PREDICTOR_RETURNS = 32,
    MISPREDICTION_CYCLES = 15,
};

/* A zeroed predictor is ready. */
struct predictor {
    u8 confidence[PREDICTOR_COUNTERS];
    u64 targets[PREDICTOR_TARGETS];
    u64 returns[PREDICTOR_RETURNS];
    u32 history, depth;
};

/* Each learns from the branch that ends at `after`, and gives true if it had predicted it wrongly.
 */
bool predictor_missed_direction(struct predictor *predictor, u64 after, bool taken);
bool predictor_missed_target(struct predictor *predictor, enum flow flow, u64 after, u64 target);
