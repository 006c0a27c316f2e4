/* As much of a machine as the kernel's allocators and timers need. */
#pragma once

#include "core/base/cpu.h"
#include "tests/unit/unit.h"

/* Two nodes of this much each, less a hole that is no RAM. */
#define NODE_SIZE  (16 * MIB)
#define HOLE_START (5 * MIB + 3 * PAGE_SIZE)
#define HOLE_END   (6 * MIB + 1 * PAGE_SIZE)

/* What job_clock_interrupt_at() was last given. */
extern u64 interrupt_asked_for;

/* For cmocka: the first once, and the second after each test, which must have freed everything. */
int machine_start(void **state);
int machine_end_job(void **state);
