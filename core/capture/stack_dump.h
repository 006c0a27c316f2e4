/* Where every CPU and thread is, right now. */
#pragma once

#include "core/base/cpu.h"

/* From the service loop: asks, and sends the answers to the host. */
void stack_dump_all(void);

/* From the NMI handler of a CPU that was asked. */
void stack_dump_answer(struct cpu *cpu, const struct trap_frame *frame);
