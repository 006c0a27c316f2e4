/* Wakes the other CPUs. */
#pragma once

#include "core/base/cpu.h"

/*
 * Fills all_cpus with those that answer, and chooses the service CPU among them. Then each
 * but the caller goes on in `then`.
 */
void cpus_start(const struct boot_info *boot, struct cpu *boot_cpu, void (*then)(void));
