/* What signals do to a thread on its way back to the program. All of it needs the kernel lock. */
#pragma once

#include "core/linux/signal/signal.h"

/*
 * Enters handlers, stops or exits, and restarts a syscall that was cut short. True if the frame is
 * ready for ring 3. Otherwise things have changed, and it is due again after a checkpoint.
 */
bool signals_deliver(struct trap_frame *frame);

/* For a fault, which cannot wait: without a handler that may run now, the process dies. */
void signal_force(const siginfo_t *info, const char *reason);

/* Ends the caller's process, with the calling thread's stack. */
void signal_kill_process(int number, u64 fault_address, const char *reason);
