/* Charges what was counted to the CPU and to its thread. */
#pragma once

#include "core/capture/counters/plan.h"
#include "lib/wire/cursor.h"

#define CODED_TALLY_SIZE (TALLY_COLUMNS * NUMBER_MAX_SIZE)

/* How many columns this job uses. */
static inline size_t tally_width(void)
{
    return TALLY_FIRST_REQUEST + counter_plan.count;
}

/* Just before the counters start. */
void tally_begin(struct cpu_counters *own);

/* All since the last call, or since tally_begin(). */
void tally_settle(struct cpu_counters *own);

/* For what no counter counts. Nothing is added while the gate is shut. */
void tally_note(struct cpu_counters *own, enum tally_column column);

/* Puts a thread's counts into the stopped counters, so that its rdpmc goes on where it left off. */
void tally_load(const struct cpu_counters *own, const struct thread_counters *thread);

/* As messages carry it. */
struct bytes tally_encode(const u64 *tally, u8 room[CODED_TALLY_SIZE]);

/* Each sends what has been charged since it last did. */
void tally_send_cpu(struct cpu_counters *own);
void tally_send_thread(struct thread_counters *thread);
