/* IBS's line in `list`. */
#pragma once

#include "lib/cpuid.h"

void ibs_print_offer(const struct cpuid_table *cpuid);
