/* Wakes the other CPUs. */
#pragma once

#include "core/base/cpu.h"

/* Sends each its INIT. That needs no clock, so the wait after it can pass while one is measured. */
void cpus_reset(const struct boot_info *boot);

/*
 * Fills all_cpus with those that answer, and chooses the service CPU among them. Then each
 * but the caller goes on in `then`.
 */
void cpus_start(const struct boot_info *boot, struct cpu *boot_cpu, void (*then)(void));
