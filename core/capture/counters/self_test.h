/*
 * CPUID can promise counters that do not count, or not all at once, and counters that count may
 * never interrupt.
 */
#pragma once

#include "core/capture/counters/state.h"

/*
 * On the CPU, before it has any source of NMIs. Opens the bank, takes the stalled counters out of
 * it, and leaves it empty and off.
 */
struct counter_health_message counters_self_test(struct cpu *cpu, struct pmc_bank *bank);

/* Tells the host whether the counters that CPUID lists really count, by a trial on this CPU. */
void counters_describe_presence(void);
