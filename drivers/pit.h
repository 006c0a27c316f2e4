/* The 8254 timer's first channel, on ISA IRQ 0. Newer boards lack it or gate its clock. */
#pragma once

#include "lib/types.h"

#define PIT_HZ             1193182
#define PIT_LONGEST_PERIOD (54 * NS_PER_MS)

/* Lets the counter run through all 16 bits, for pit_read_counter(), which counts up. */
void pit_start_counting(void);
u32 pit_read_counter(void);

/* False if the counter does not move. */
bool pit_start_periodic(u64 period_ns);
void pit_stop(void);
