/*
 * Progress and fatal reasons on the screen, so that a board with no working line is not just dark.
 * They take no lock: one CPU at a time, or a panic.
 */
#pragma once

#include "lib/boot_info.h"

/* Needs the kernel's map. Shows the alarms so far. */
void screen_init(const struct boot_screen *screen);

/* Each prints whole lines, and wraps long ones. */
PRINTF_LIKE(1, 2) void screen_note(const char *format, ...);

/* Until the link is open, these also reach the host, through boot_log.h. A halt follows the second.
 */
PRINTF_LIKE(1, 2) void screen_alarm(const char *format, ...);
PRINTF_LIKE(1, 2) void screen_last_words(const char *format, ...);

/* Replaces the last row, which the lines above leave alone. */
PRINTF_LIKE(1, 2) void screen_progress(const char *format, ...);
