/*
 * Keeps every CPU's TLB, and its unwinder's view of memory, in step with the page tables. A change
 * to a space interrupts only the CPUs that have that space loaded.
 */
#pragma once

#include "core/space/space.h"

u64 tlb_new_generation(void);

/* On that CPU. An idle one keeps its last space, so that a lone process keeps its TLB. */
void tlb_load(struct cpu *cpu, struct space *space);
void tlb_unload(struct cpu *cpu);
void tlb_unload_everywhere(const struct space *space);

/*
 * Notes that entries in this range changed, and that nothing uses these pages after the flush. What
 * is noted between two flushes is about one space.
 */
void tlb_note_change(u64 start, u64 size);
void tlb_release_after_flush(struct space *space, u64 page, u64 size);

/* That flush wakes idle CPUs too, since they may walk a cached table speculatively. */
void tlb_release_table_after_flush(struct space *space, u64 table);

/*
 * Returns when every CPU that runs a thread of the space has answered an interrupt, and so has left
 * any NMI handler that it was in. Idle CPUs are left asleep, and catch up in tlb_load().
 */
void tlb_flush(struct space *space);

/* That round of interrupts for its own sake. */
void tlb_interrupt_all(struct space *space);

/* Calls `function` on each CPU that runs a thread of the space. */
void space_call(const struct space *space, void (*function)(struct cpu *cpu));
