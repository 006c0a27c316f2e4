/*
 * One lock covers the program's state: its threads, memory and files. It is held from kernel entry
 * to exit and across thread switches, so the code under it reads as if there were one CPU. Capture
 * and the link never take it to deliver a sample.
 */
#pragma once

#include "lib/types.h"

void kernel_lock(void);
void kernel_unlock(void);

/* False if it is still held at `time`. */
bool kernel_lock_before(u64 time);

/* For a holder that has just let go to give others a turn: it would win the race for it. */
void kernel_lock_after_others(void);
