/* Resource limits, and what processes have used. */
#pragma once

#include "core/linux/process.h"

void limits_set_defaults(struct process *process);

/* The caller's soft limit. */
static inline u64 limit_of(unsigned resource)
{
    return this_process()->inherited.limits[resource].rlim_cur;
}

/* Its own, up to this moment. */
struct usage usage_of(const struct process *process);
struct usage usage_sum(struct usage one, struct usage other);

/* As a struct rusage. False if the program cannot write there. */
bool usage_put(u64 to, struct usage usage, u64 peak_memory);
