/* Restartable sequences, which glibc registers for every thread. */
#pragma once

#include "arch/trap.h"

/*
 * On the way back to the program: if the thread has been off its CPU, or `for_signal`, aborts the
 * sequence that it was in and updates its CPU number.
 */
void rseq_resume(struct trap_frame *frame, bool for_signal);
