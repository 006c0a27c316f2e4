/*
 * Trouble from before the link is open. It goes out on the UART at once, as plain text, since the
 * machine may get no further; and it is kept, so that each run can repeat it as a warning.
 */
#pragma once

#include "lib/link/messages.h"

/* Says which UART. Until then it is the first that answers. */
void boot_log_open(const struct link_setup_message *setup);

/* From now on the line is the link's, and the two calls below do nothing. */
void boot_log_close(void);

/* `text` may have several lines. */
void boot_log_alarm(const char *text);
void boot_log_last_words(const char *text);

/* The alarms in order, each as one line: NULL gives the first, and comes after the last. */
const char *boot_log_next(const char *alarm);
