/*
 * Samples of IBS and PEBS as Linux would have given them to perf, for `perf mem report` and `perf
 * report -D`.
 */
#pragma once

#include "host/export/perf_writer.h"
#include "host/trace/precise.h"

/* Leaves the attributes of any other event as they are. */
void perf_precise_describe(struct perf_writer *writer, const struct trace_event *event,
                           struct perf_event_attr *attr);

/* For the header of each sample. */
u16 perf_precise_flags(const struct trace_event *event);

/* These add the fields that such a sample has after its time, and after its call chain. */
void perf_precise_put_address(struct perf_writer *writer, const struct trace_sample *sample);
void perf_precise_put_raw(struct perf_writer *writer, const struct trace_sample *sample);
void perf_precise_put_rest(struct perf_writer *writer, const struct trace_sample *sample);
