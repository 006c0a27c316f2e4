/* CPUID can promise counters that do not count, and counters that count may never interrupt. */
#pragma once

#include "core/capture/counters/state.h"

/* On the CPU, before it has any source of NMIs. Opens the bank, and leaves it empty and off. */
enum counter_health counters_self_test(struct cpu *cpu, struct pmc_bank *bank);
