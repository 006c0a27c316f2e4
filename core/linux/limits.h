/* Resource limits, and what processes have used. */
#pragma once

#include "core/linux/process.h"

void limits_set_defaults(struct process *process);

/* For a new process, and as one ends. */
void limits_watch_cpu_time(struct process *process);
void limits_stop_watching(struct process *process);

/* How much of `size` bytes the caller may write at `offset`. If none, -EFBIG and a SIGXFSZ. */
s64 limits_file_room(u64 offset, u64 size);

/* If the caller may map `size` more bytes like `model`, in place of what is in its range. */
bool limits_allow_mapping(const struct area *model, u64 size);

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
