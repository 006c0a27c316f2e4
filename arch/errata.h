/* Faults of particular processors that a setting cures. */
#pragma once

#include "lib/cpuid.h"

/* On each CPU, once it can take a fault. */
void errata_mend(const struct cpuid_table *cpuid);
