/* What the kernel does on each kind of entry, and on the way back to the program. */
#pragma once

#include "arch/trap.h"

void traps_init(void);

/* For each job, once capture has started: only one that samples traps pays for that. */
void traps_choose_handlers(void);

/* Takes a new thread, which holds the kernel lock, to ring 3. */
_Noreturn void traps_enter_program(void);

/* In the middle of a long syscall: does what a return to ring 3 would, but for signals. */
void traps_pause(void);
