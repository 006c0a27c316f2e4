/* Messages to the user. Each is one line on stderr that starts with "baretrace: ". */
#pragma once

#include "lib/types.h"

/* From 124, as timeout(1) has them. Any other status is the traced program's. */
enum exit_status {
    EXIT_PAST_LIMIT = 123, /* of --fail-above */
    EXIT_TIMED_OUT = 124,
    EXIT_FAILED = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128,
};

PRINTF_LIKE(1, 2) void log_note(const char *format, ...);
PRINTF_LIKE(1, 2) void log_warning(const char *format, ...);

/* Name the thing, the cause and the next step. These leave through exit(), so atexit() runs. */
PRINTF_LIKE(1, 2) _Noreturn void fail(const char *format, ...);
PRINTF_LIKE(2, 3) _Noreturn void fail_with(enum exit_status status, const char *format, ...);
