/* The time from QEMU's start to the kernel's first frame, and what went wrong if none comes. */
#pragma once

#include "host/link/connection.h"
#include "host/machine/qemu/qemu.h"

enum start_end {
    START_SUCCEEDED,
    START_STOPPED, /* by the user */
    START_HUNG,
    START_GAVE_UP, /* the firmware, the loader or the kernel */
    START_QEMU_FAILED,
};

struct start {
    enum start_end end;

    /* After a success. A kernel that cannot use the window takes the UART, and we follow it. */
    struct connection *connection;
    enum link_transport transport;

    char *cause; /* after a failure: a phrase, which the caller frees */
};

/* Waits until the process is overdue, at most. Unless the start succeeds, this ends it. */
struct start start_watch(struct qemu *qemu, enum link_transport transport);
