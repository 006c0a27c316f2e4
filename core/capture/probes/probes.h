/*
 * Probes: the kernel sees the program enter a function, and for some roles return from it. Every
 * hit is recorded as a sample of one EVENT_PROBE event, whether or not the gate is open. In a job
 * with regions, traps go to regions.h instead.
 *
 * No instruction is moved, and no return address is changed. To PT a hit looks like a fault, so
 * the trace decodes against the file as it is on disk.
 */
#pragma once

#include "core/capture/facility.h"
#include "lib/wire/probe.h"

/*
 * Runs in the thread that hit the probe, under the kernel lock, as the hit is recorded: before the
 * function's first instruction, or after its return. It must not sleep: to keep the program
 * waiting, call capture_ask_hold().
 */
typedef void probe_listener(struct cpu *cpu, const struct trap_frame *frame);

/* From a facility's prepare(). One listener a role, until the job ends. */
void probes_listen(enum probe_role role, probe_listener *listener);

/* Where the job wants data mappings, records the stack of the thread that has just mapped this. */
void probes_note_mapping(u64 start, u64 size);

/* For #DB and #BP from the program. False if the trap is the program's own. */
bool probes_take_trap(struct trap_frame *frame);

/*
 * The lowest address in [start, end) at which that byte of that file is mapped as code, or 0.
 * For a facility's code_changed().
 */
u64 probes_locate(const struct space *space, struct bytes hash, u64 offset, u64 start, u64 end);
