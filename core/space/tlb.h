/* Keeps every CPU's TLB, and its unwinder's view of memory, in step with the page tables. */
#pragma once

#include "core/base/cpu.h"

/* Goes up with every flush. The unwinder keys its cached pages by it. */
extern u64 tlb_generation;

/* Notes that entries in this range changed, and that nothing uses these pages after the flush. */
void tlb_note_change(u64 start, u64 size);
void tlb_release_after_flush(u64 page, u64 size);

/* That flush wakes idle CPUs too, since they may walk a cached table speculatively. */
void tlb_release_table_after_flush(u64 table);

/*
 * Returns when every CPU that runs a thread has answered an interrupt, and so has left any NMI
 * handler that it was in. Idle CPUs are left asleep, and catch up in tlb_catch_up().
 */
void tlb_flush(void);
void tlb_catch_up(struct cpu *cpu);

/* That round of interrupts for its own sake. */
void tlb_interrupt_all(void);
