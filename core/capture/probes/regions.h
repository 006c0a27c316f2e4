/*
 * Regions: what a thread counts from a function's first instruction through its return. The sums
 * stay in the kernel until the run ends. All of it needs the kernel lock.
 *
 * An exception or a longjmp passes no return address. But the program says beforehand where it may
 * land, in _Unwind_SetIP() and setjmp(), so those places get sites too.
 */
#pragma once

#include "core/capture/counters/plan.h"
#include "core/capture/probes/sites.h"

static inline bool regions_are_counted(void)
{
    return counter_plan.setup.has_regions;
}

/* Makes the probe's function a part of the region with that number. */
const struct failure *regions_attach(struct probe *probe, u64 number);

struct signal_stack {
    u64 start, size;
};

/* In place of probes_take_trap(), after counters_step_aside(). */
bool regions_take_trap(struct trap_frame *frame, struct signal_stack signal_stack);

/* For a child that goes on with the running thread's stack, and so is inside the same calls. */
const struct failure *regions_inherit(struct thread *child);

/* The running thread is about to leave its program, by exit or exec. */
void regions_leave_program(void);
