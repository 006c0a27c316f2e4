/*
 * The calling CPU's clock. Only requests are made: the processor picks the voltage and keeps its
 * limits. HWP and CPPC are used if they are on, and never switched on, which only a reset undoes.
 */
#pragma once

#include "drivers/tuning/edit.h"
#include "lib/cpuid.h"
#include "lib/wire/power.h"

struct speed_plan {
    struct msr_edit request, boost;
    u64 mhz;            /* what that gives; for SPEED_MAX, the least */
    char obstacle[128]; /* why there is no plan */
};

/* For a part whose clock design is known. It writes no register, and is false for an obstacle. */
bool speed_plan(struct speed_plan *plan, const struct cpuid_table *cpuid, enum speed speed,
                u64 mhz);
