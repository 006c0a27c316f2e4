/* Charges what was counted to the CPU and to its thread. */
#pragma once

#include "core/capture/counters/state.h"

/* Just before the counters start. */
void tally_begin(struct cpu_counters *own);

/* All since the last call, or since tally_begin(). */
void tally_settle(struct cpu_counters *own);

/* For what no counter counts. Nothing is added while they are stopped. */
void tally_note(struct cpu_counters *own, enum tally_column column);

/* Puts a thread's counts into the stopped counters, so that its rdpmc goes on where it left off. */
void tally_load(const struct cpu_counters *own, const struct thread_counters *thread);

void tally_send_cpu(const struct cpu_counters *own);
void tally_send_thread(const struct thread_counters *thread);
