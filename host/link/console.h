/* The ways to reach a board: what CONSOLE names on the command line. One is open at a time. */
#pragma once

#include "host/link/connection.h"

struct console_request {
    const char *name;
    u64 baud; /* for a tty; 0 for DEFAULT_BAUD */
    enum link_encoding encoding;
    u64 patience;      /* ns to wait for the board; 0 for the default */
    bool sends_jobs;   /* a log, a window or stdin will not do */
    const char *reset; /* a shell command that power-cycles the board; or NULL */
    u64 reset_after;   /* ns of silence */
};

struct console {
    struct connection *connection;
    const char *transport; /* "serial", "shm" or "stick" */
    bool is_live;          /* a machine may be at the other end, so the input need never end */
    u64 size;              /* of a saved log or a dump, else 0 */
    bool is_local_socket;  /* an emulator's, so there is no cable and no baud rate */
};

/* Fails with a message. A tty's settings are restored at exit, however that comes about. */
struct console console_open(const struct console_request *request);
void console_close(struct console *console);

/* Waits briefly for the line, then moves bytes. False once the input has ended. */
bool console_pump(struct console *console);
