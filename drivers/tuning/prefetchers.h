/* The hardware prefetchers. A set of them has a bit for each enum prefetcher. */
#pragma once

#include "drivers/tuning/edit.h"
#include "lib/cpuid.h"

/* Those that this kind of core is known to have a switch for. */
u64 prefetchers_known(const struct cpuid_table *cpuid);

/* What leaves just `on` running, of those. */
struct msr_edit prefetchers_plan(const struct cpuid_table *cpuid, u64 on);
