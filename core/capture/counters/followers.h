/*
 * The other events of a sampled group. Each is read when its leader is sampled, and gets a sample
 * of its own there, which weighs what it has counted since the last.
 */
#pragma once

#include "core/capture/counters/plan.h"

/* After its leader. Nothing is added where this CPU does not sample that. */
void follower_add(struct cpu_counters *own, unsigned number, u64 control, u8 request);

/* What it has counted, from which it starts again. */
static inline u64 follower_take(struct follower *follower)
{
    u64 count = follower->carried + pmc_read(follower->counter);

    follower->carried = 0;
    pmc_write(follower->counter, 0);
    return count;
}

/* With the counters stopped. The count goes with the thread wherever its leader's progress does. */
void followers_save(struct cpu_counters *own, struct thread_counters *thread);
void followers_load(struct cpu_counters *own, const struct thread_counters *thread);
