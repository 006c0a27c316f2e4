/* Turns overflows into samples. All of it runs on the CPU that it concerns. */
#pragma once

#include "core/capture/counters/plan.h"

#define FLUSH_PATIENCE 100000

static inline bool has_overflowed(const struct pmc *counter, u64 value)
{
    return !(value & counter->sign);
}

/* The events since its last sample. */
static inline u64 sampler_progress(const struct sampler *sampler)
{
    return (pmc_read(&sampler->counter) + sampler->period + sampler->excess) &
           pmc_mask(&sampler->counter);
}

/* What to load the counter with, `progress` events into its period, or even past its end. */
u64 sampler_next_load(struct sampler *sampler, u64 progress);

/* When its pace is due. */
void sampler_review(const struct cpu_counters *own, struct sampler *sampler);

/* These fail if the period is too long for this counter. The first does not touch it. */
const struct failure *sampler_set_up(const struct cpu_counters *own, struct sampler *sampler,
                                     const struct pmc *counter, u8 request);
const struct failure *sampler_add(struct cpu_counters *own, const struct pmc *counter, u8 request);

/* Once all are added. */
void samplers_listen(struct cpu_counters *own);

/* After the bank has stopped: lets the handler take any overflow that is still on its way. */
void samplers_flush(const struct cpu_counters *own);

/* Carry the progress towards the next sample with a thread. The bank is stopped and flushed. */
void samplers_save(const struct cpu_counters *own, struct thread_counters *thread);
void samplers_load(struct cpu_counters *own, const struct thread_counters *thread);
