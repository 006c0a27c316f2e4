/* Intel's architectural performance monitoring. */
#pragma once

#include "lib/types.h"

/* From version 2: true if a ToPA region has asked for an interrupt, which this acknowledges. */
bool pmc_intel_take_trace_interrupt(void);
