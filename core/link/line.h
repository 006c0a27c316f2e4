/* What the link runs over. No call waits, but for `store`. */
#pragma once

#include "lib/link/messages.h"

#define LINE_NAME_SIZE 96

struct line {
    bool is_serial;
    char name[LINE_NAME_SIZE];
    size_t (*read)(u8 *out, size_t capacity);
    /* Returns how much went. `alone` says that no host will make room. */
    size_t (*write)(struct bytes bytes, bool alone);
    /* Ends a poll. True if only another poll at once can keep up with the line. */
    bool (*rest)(bool has_output);
    bool (*is_drained)(void);
    u64 room_at; /* if not 0, the time at which output could go on, and no interrupt will say so */

    /* Only for a line that keeps a run until it has ended. See link.h. */
    void (*show_progress)(void);
    const char *(*begin_ending)(void);
    void (*store)(bool is_last);
};

/* Each gives NULL, and says why on the screen, if the machine has no such line. */
const struct line *serial_line_open(const struct link_setup_message *setup);
const struct line *window_line_open(const struct link_setup_message *setup);

/* Writes a line of plain text, if there is a UART. It needs neither clock nor interrupts, and
 * waits. */
void serial_line_say(const struct link_setup_message *setup, const char *label, const char *text);
