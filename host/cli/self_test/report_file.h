/* The file of `self-test -o`. See docs/lab-boards.md. */
#pragma once

#include "host/trace/trace.h"

struct self_test_report {
    const char *results, *messages; /* lines */
    struct trace *inventory;        /* for inventory.h; NULL if the machine gave none */
    const char *console;            /* a board's, which is kept out of the file; or NULL */
};

/* Fails now if the file could not be written later. */
void report_file_check(const char *path);

void report_file_write(const char *path, const struct self_test_report *report);
