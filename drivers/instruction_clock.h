/*
 * The virtual PMU's clock of the calling CPU: it ticks for each instruction of ring 3, where RDTSC
 * reads it. A real counter could not serve, since its interrupt skids by chance.
 */
#pragma once

#include "lib/types.h"

/* False if there is none. It cannot fault. */
bool instruction_clock_start(u64 time);
void instruction_clock_stop(void);

u64 instruction_clock_read(void);
void instruction_clock_set(u64 time);

/* Raises VECTOR_WAKE once, in place of any earlier request. */
void instruction_clock_interrupt_at(u64 time);
