/* What the run's summary should mention. Any CPU may call these, outside the NMI handler. */
#pragma once

#include "lib/types.h"

PRINTF_LIKE(1, 2) void run_warn(const char *format, ...);

/* `key` becomes a key of `info --json`. */
void run_report_statistic(const char *key, u64 value);
