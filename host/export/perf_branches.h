/* Branch records in perf.data. */
#pragma once

#include "host/export/export.h"
#include "host/export/perf_writer.h"
#include "host/trace/samples.h"

/* Adds them to the attributes of an event whose samples have them. */
void perf_branches_describe(const struct export *export, const struct trace_event *event,
                            struct perf_event_attr *attr);

/* After the call chain and the raw data. Nothing for an event without them. */
void perf_branches_put(struct perf_writer *writer, const struct trace_sample *sample);
