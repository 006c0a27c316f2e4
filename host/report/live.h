/* What `top` shows: the hottest functions and each CPU's place, from samples as they arrive. */
#pragma once

#include <stdio.h>

#include "host/report/filter.h"

struct live_view;

/* Takes over the trace's `on_sample`. */
struct live_view *live_view_new(struct trace *trace, const struct filter *filter);
void live_view_free(struct live_view *view);

struct live_layout {
    size_t columns, rows;
};

/* Prints the recent past, then ages it: at each call, earlier samples count half as much. */
void live_view_print_recent(struct live_view *view, FILE *out, struct live_layout layout);

/* Prints the whole run, with every sample counted alike. */
void live_view_print_whole(struct live_view *view, FILE *out, struct live_layout layout);
