/* --topdown: the kernel chooses the events, since only it knows each CPU. */
#pragma once

#include "core/capture/counters/plan.h"

/* On that CPU, after its self-test. */
void topdown_find_design(struct cpu_counters *own, u64 capabilities);

/* Adds the events of each kind of core to the plan, and tells the host which they are. */
const struct failure *topdown_add_to_plan(void);
