/* Intel's architectural performance monitoring, from version 1 on. */
#pragma once

#include "drivers/pmc.h"
#include "lib/pmu/second_register.h"

extern const struct pmc_vendor pmc_intel;

/* From version 2: true if a ToPA region has asked for an interrupt, which this acknowledges. */
bool pmc_intel_take_trace_interrupt(void);

/* Before its event's counter is added. False if the register does not keep the value. */
bool pmc_intel_set_second(enum second_register which, u64 value);
