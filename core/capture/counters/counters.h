/* What regions and intervals need of the counters, in a job that has a set-up. */
#pragma once

#include "core/sched/thread.h"

/*
 * Stops the running thread's counters, and starts them again, on whichever CPU it then has. Call
 * both without the kernel lock, since the wait for that is never twice the same.
 */
void counters_step_aside(void);
void counters_step_back(void);

/* Its counts up to now, by enum tally_column. The thread is the caller's, or has no CPU. */
const u64 *counters_read(const struct thread *thread);

/* Has every CPU, and each thread if the job wants that, send its tally. Under the kernel lock. */
void counters_send_tallies(void);
