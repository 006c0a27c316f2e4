#pragma once

#include <time.h>

#include "lib/types.h"

static inline u64 ns_of_timespec(struct timespec time)
{
    return time.tv_sec < 0 ? 0 : (u64)time.tv_sec * NS_PER_SECOND + (u64)time.tv_nsec;
}

static inline u64 clock_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return ns_of_timespec(now);
}

static inline u64 monotonic_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}
