/* /sys: the CPUs and nodes as the program has them. None of it changes during a run. */
#pragma once

#include "core/base/cpu.h"
#include "core/space/content.h"

/* False if there is no memory. */
bool sys_create(void);

u32 sys_package_of(const struct cpu *cpu);
u32 sys_core_of(const struct cpu *cpu); /* within its package */

/* A line such as "0-2,5". */
void sys_print_cpu_list(struct content *text, const struct cpu_set *set);
