/*
 * Takes a probe's trap out of the counts. The counters stand still for most of it, but not for the
 * trap itself, the entry code and the way back. What those add depends on the event and on the
 * part: some count INT3 or IRET as an instruction of ring 3.
 *
 * So it is measured. At the first traps of each kind, on each kind of core, the thread is sent back
 * into the same probe, and what is counted from one hit to the next has nothing of the program in
 * it. For events that vary, such as cycles, the least is taken.
 */
#pragma once

#include "core/capture/counters/state.h"

/* Once for each trap, under the kernel lock. False if the thread has to hit it again. */
bool trap_cost_refund(struct cpu *cpu, enum probe_trap kind);
