/* Linux's scheduler events, from which Perfetto draws its own CPU tracks and thread states. */
#pragma once

#include "host/export/perfetto_writer.h"

/* Why a thread leaves its CPU, as Linux numbers it. */
enum task_state {
    TASK_RUNNABLE = 0,
    TASK_SLEEPING = 1,
    TASK_IN_IO = 2,
    TASK_DEAD = 16,
};

/* Thread 0 is the CPU's idle task. */
struct sched_moment {
    u64 ns;
    u16 cpu;
    u32 thread; /* that the CPU has until then */
};

void perfetto_switch(struct perfetto *perfetto, struct sched_moment when, enum task_state state,
                     u32 next);
void perfetto_waking(struct perfetto *perfetto, struct sched_moment when, u32 woken, u16 its_cpu);
