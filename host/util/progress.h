/*
 * One line on a terminal that says what a wait is for. It appears once nothing has been written for
 * a while, and is erased before anything is. A thread of its own draws it, so a step that makes one
 * long call to a library needs nothing but a name. Where stderr is no terminal, nothing shows.
 */
#pragma once

#include "lib/types.h"

/* First thing in main(). From then on `stdout` and `stderr` may have no fileno(): see output.h. */
void progress_init(void);

/* Names what the rest of the enclosing block does. Steps nest, and show as "outer: inner". */
#define PROGRESS_STEP(...)                                                                         \
    __attribute__((cleanup(progress_end), unused)) const size_t progress_step =                    \
        progress_begin(__VA_ARGS__)

PRINTF_LIKE(1, 2) size_t progress_begin(const char *format, ...);
void progress_end(const size_t *outer);

/* How things stand, in the current step or outside any, until the next call or the step's end. */
PRINTF_LIKE(1, 2) void progress_say(const char *format, ...);
void progress_clear(void);

/* While the terminal is another's: a child's, or the user's who is typing. */
void progress_pause(bool is_paused);

/* Call it before writing these bytes to stdout's or stderr's descriptor, past stdio. */
void progress_make_way(int descriptor, struct bytes bytes);

/* In place of the line, and at once: whole lines that the caller has fitted to the terminal. */
void progress_show_lines(const char *text);
