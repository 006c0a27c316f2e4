/* Turns overflows into samples. All of it runs on the CPU that it concerns. */
#pragma once

#include "core/capture/counters/plan.h"

/* It fails if the period is too long for this counter. */
const struct failure *sampler_add(struct cpu_counters *own, const struct pmc *counter, u8 request);

/* Once all are added. */
void samplers_listen(struct cpu_counters *own);

/* After the bank has stopped: lets the handler take any overflow that is still on its way. */
void samplers_flush(const struct cpu_counters *own);

/* Carry the progress towards the next sample with a thread. The bank is stopped and flushed. */
void samplers_save(const struct cpu_counters *own, struct thread_counters *thread);
void samplers_load(struct cpu_counters *own, const struct thread_counters *thread);
