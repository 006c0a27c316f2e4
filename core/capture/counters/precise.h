/* Turns PEBS records into samples. All of it runs on the CPU that it concerns. */
#pragma once

#include "core/capture/counters/plan.h"

/* Before the first is added. */
void precise_open(struct cpu_counters *own, const struct placement *placement);

/* It fails if the period is too long for this counter. */
const struct failure *precise_add(struct cpu_counters *own, unsigned number, u64 control,
                                  u8 request);

/* Before the bank starts, and after it has stopped. The second has every record taken. */
void precise_resume(struct cpu_counters *own);
void precise_pause(struct cpu_counters *own);

void precise_close(const struct cpu_counters *own);
