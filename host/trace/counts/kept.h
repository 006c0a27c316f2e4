/* Counts that outlive their decoding: in the place of a trace's packets, or in the user's cache. */
#pragma once

#include "host/trace/counts/path_counts.h"

/* For a trace that has counts. It owns them. Damaged ones give a warning, and are one gap. */
NEVER_NULL const struct path_counts *trace_counts(struct trace *trace);

/* Likewise. Nothing that ran is missing from them. */
bool trace_counts_are_exact(struct trace *trace);

/* A trace's own, whatever the shape; else from the cache or the packets. Valid until the next. */
NEVER_NULL const struct path_counts *trace_counts_in_shape(struct trace *trace,
                                                           const struct counts_shape *shape);
