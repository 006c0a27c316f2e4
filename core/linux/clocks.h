/* The program's clocks, and its ways of writing a time. Errors are minus an errno. */
#pragma once

#include "core/linux/abi.h"

/* In ns; negative if there is no such clock. */
s64 clock_read(int clock);

struct timespec timespec_of(u64 ns);
struct timeval timeval_of(u64 ns);

/* In ns, at most INT64_MAX; or -EINVAL. */
s64 timespec_to_ns(struct timespec time);
s64 timeval_to_ns(struct timeval time);

/* When a wait ends, by the job's clock. A call that a signal has restarted keeps its first. */
u64 deadline_after(u64 ns);

/* The same for the timespec at `from`; TIME_NEVER if `from` is 0. */
s64 deadline_from_user(u64 from, int clock, bool is_absolute, u64 *deadline);

/* TIME_NEVER if negative. */
u64 deadline_after_ms(int milliseconds);

/* In ns; 0 once it has passed. */
u64 time_left_until(u64 deadline);

int clock_of_process(u32 id);

/* A name for the caller's `clock` that means the same in every thread. */
int clock_for_any_thread(int clock);

/* From the ticks of the job's clock to those of times() and /proc. */
u64 clock_ticks_of(u64 time);
