/* One-shot timers, by the job's clock. There is no tick: a CPU without one is never interrupted. */
#pragma once

#include "core/base/cpu.h"
#include "lib/list.h"

struct timer {
    struct list_link link;
    u64 time;
    void (*expire)(struct timer *timer);
};

/* All but timers_pending() need the kernel lock, and `expire` runs under it. */

/* On this CPU, which is one of the program's; a running timer is moved. */
void timer_start(struct timer *timer, u64 time, void (*expire)(struct timer *timer));
void timer_cancel(struct timer *timer);

static inline bool timer_is_running(const struct timer *timer)
{
    return timer->link.list != NULL;
}

/* Runs this CPU's timers that are due. */
void timers_expire(void);

/* If so, what happens is a timer's doing, whichever thread the CPU has. */
bool timers_are_expiring(void);

/* Sets the hardware for this CPU's next timer, before the CPU leaves the kernel or halts. */
void timers_arm(void);

/* TIME_NEVER if this CPU has none. */
u64 timers_next(void);

bool timers_pending(const struct cpu *cpu);
