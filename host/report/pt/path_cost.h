/* What a part of the executed path took. */
#pragma once

#include "lib/types.h"

struct path_cost {
    u64 instructions, calls, ticks;
};

static inline u64 path_cost_measure(struct path_cost cost, bool by_time)
{
    return by_time ? cost.ticks : cost.instructions;
}

static inline void path_cost_add(struct path_cost *sum, struct path_cost cost)
{
    sum->instructions += cost.instructions;
    sum->calls += cost.calls;
    sum->ticks += cost.ticks;
}
