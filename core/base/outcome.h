/* How the run ends, and what its summary should mention. Any CPU may call these. */
#pragma once

#include "lib/wire/trace.h"

/* Ends the run, unless it has ended already. The program's CPUs stop at their next checkpoint. */
void run_end(const struct exit_message *exit);

/* End it with a sentence. They return false, for the caller to pass on. */
PRINTF_LIKE(2, 3) bool run_fail(enum exit_cause cause, const char *format, ...);
#define run_refuse(...) run_fail(CAUSE_REFUSED, __VA_ARGS__)

bool run_has_ended(void);
const struct exit_message *run_exit(void);

PRINTF_LIKE(1, 2) void run_warn(const char *format, ...);

/* `key` becomes a key of `info --json`. */
void run_report_statistic(const char *key, u64 value);
