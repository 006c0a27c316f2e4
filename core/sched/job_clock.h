/*
 * The time as the program sees it: its clocks, timers, turns and CPU time. It is the machine's, but
 * in a deterministic job each instruction of ring 3 is a tick of 1 ns, and nothing else takes any
 * time. The trace and the link always go by core/base/clock.h. It needs the kernel lock.
 */
#pragma once

#include "core/base/clock.h"
#include "core/base/cpu.h"
#include "core/base/job.h"

/* Before the first thread, and after the last. */
const struct failure *job_clock_start(void);
void job_clock_stop(void);

/* For job_clock_now() alone. Another CPU gets the latest reading of the program's. */
u64 job_clock_read_instructions(void);

static inline u64 job_clock_now(void)
{
    return unlikely(job.deterministic) ? job_clock_read_instructions() : clock_now();
}

/* As their namesakes in core/base/clock.h. */
u64 job_clock_hz(void);
u64 job_clock_to_ns(u64 ticks);
u64 job_clock_scale(void);
u64 job_clock_after(u64 ns);
u64 job_clock_wall_offset(void);

static inline u64 job_clock_ns(void)
{
    return job_clock_to_ns(job_clock_now());
}

/* Has this CPU interrupted at `time`, in place of any earlier request. */
void job_clock_interrupt_at(u64 time);

/* For an idle CPU. False if it has to wait for that time to come. */
bool job_clock_skip_to(u64 time);
