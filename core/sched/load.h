/* How many threads run or want to, and the averages of that. It needs the kernel lock. */
#pragma once

#include "core/sched/job_clock.h"

#define LOAD_SPANS 3 /* of 1, 5 and 15 minutes */
#define LOAD_ONE   65536

struct load_figures {
    u64 runnable;
    u64 averages[LOAD_SPANS]; /* in parts of LOAD_ONE */
};

struct load_figures load_read(void);

/* For load_change() alone, which is inline since every block and wake-up pays for it. */
extern u64 load_runnable, load_next_sample;
void load_catch_up(void);

/* By 1 or -1. */
static inline void load_change(int threads)
{
    if (unlikely(job_clock_now() >= load_next_sample))
        load_catch_up();
    load_runnable += (u64)threads;
}
