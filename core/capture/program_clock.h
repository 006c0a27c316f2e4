/* A clock in TSC ticks that stands still while capture holds the program. Not for the NMI handler.
 */
#pragma once

#include "lib/types.h"

u64 program_clock_now(void);

/* At the start and the end of each CPU's hold. The first CPU to go on starts it again. */
void program_clock_stop(void);
void program_clock_start(void);
