/* --cpu-freq and --prefetchers: set on every CPU before the program starts, and undone after it. */
#pragma once

#include "core/base/failure.h"

/* Refuses `what` under KVM, whose registers are made up, and unless the part `is_known` for it. */
const struct failure *cpu_control_check_part(const char *what, bool is_known);

/* Warns unless the run had the clock that the job asked for. 0 if that was not measured. */
void cpu_control_check_clock(u64 effective_mhz);
