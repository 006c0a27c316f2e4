/* stat -I: prints the counts of each interval as it ends. */
#pragma once

#include "host/cli/counts.h"

/* Fill in the first four, and leave the rest zeroed. */
struct intervals {
    FILE *out;
    const char *separator;
    bool as_json;
    const struct counts *totals;

    struct counts present;
    struct interval_message last; /* zeros before the first */
};

void intervals_begin_run(struct intervals *intervals);
void intervals_take_frame(struct intervals *intervals, struct trace *trace,
                          const struct frame *frame);
