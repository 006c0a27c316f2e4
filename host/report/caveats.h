/* Where a trace's figures are not the true counts that they look like. The trace owns the text. */
#pragma once

#include "host/report/phrases.h"

/* Samples for each second that the program ran with capture on; 0 where that is unknown. */
u64 frequency_reached(const struct trace *trace, const struct trace_event *event);

bool event_misses_its_rate(const struct trace *trace, const struct trace_event *event);

/* A rate that was not reached, skid, and unnamed code. With no `event`, for all of the trace. */
void list_caveats(struct trace *trace, const struct trace_event *event, sentences *caveats);

/* Each facility that caught nothing, and why. */
void list_empty_captures(struct trace *trace, sentences *problems);

/* The same for one that is known to be empty: an event, or with NULL, Intel PT. */
const char *phrase_for_emptiness(struct trace *trace, const struct trace_event *event);
