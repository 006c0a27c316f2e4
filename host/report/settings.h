/* The clock and the prefetchers of a run. The trace owns the phrases. */
#pragma once

#include "host/trace/trace.h"

/* As options: "--cpu-freq base --prefetchers off". Empty if the job set nothing. */
const char *phrase_for_settings(struct trace *trace);

/* What was measured: "2.500 GHz". NULL where the processor cannot tell. */
const char *phrase_for_clock(struct trace *trace);

void warn_of_different_settings(struct trace *old, struct trace *new);
