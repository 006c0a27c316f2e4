/* The program's stdout and stderr, passed on byte for byte. */
#pragma once

#include <unistd.h>

#include "lib/wire/files.h"

/* A zeroed one is ready. */
struct streams {
    /* A reader that stalls holds the run up, but not past a stop or this monotonic_ns(), if set. */
    u64 deadline;
    bool is_closed[STDERR_FILENO + 1];
    bool line_is_open; /* on the terminal */
};

/* Fails on a full disk. */
void streams_write(struct streams *streams, const struct output_message *output);

/* Ends a line that the program left open on the terminal, so that ours starts on its own. */
void streams_end_line(struct streams *streams);
