/* What a console has carried before any frame: the firmware's words, and lib/boot_log.h's. */
#pragma once

#include "host/util/memory.h"

/* Adds to `log`, of which only the latest part is kept. */
void boot_log_append(struct buffer *log, struct bytes more);

bool boot_log_contains(struct bytes log, const char *text);

/* Whether the loader or the kernel has given up, and has finished saying why. */
bool boot_log_has_halted(struct bytes log);

/* The alarms and last words of the latest boot, as safe text that the caller frees; or NULL. */
char *boot_log_complaints(struct bytes log);
