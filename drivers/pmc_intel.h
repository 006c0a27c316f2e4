/* Intel's architectural performance monitoring, from version 1 on. */
#pragma once

#include "drivers/pmc.h"

extern const struct pmc_vendor pmc_intel;

/* From version 2: true if a ToPA region has asked for an interrupt, which this acknowledges. */
bool pmc_intel_take_trace_interrupt(void);
