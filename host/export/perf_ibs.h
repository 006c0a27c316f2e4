/*
 * IBS samples as Linux would have given them to perf, for `perf mem report` and `perf report -D`.
 */
#pragma once

#include "host/export/perf_writer.h"
#include "host/trace/ibs.h"

/* Leaves the attributes of any other event as they are. */
void perf_ibs_describe(struct perf_writer *writer, const struct trace_event *event,
                       struct perf_event_attr *attr);

/* These add the fields that an IBS sample has after its time, and after its call chain. */
void perf_ibs_put_address(struct perf_writer *writer, const struct trace_sample *sample);
void perf_ibs_put_raw(struct perf_writer *writer, const struct trace_sample *sample);
void perf_ibs_put_rest(struct perf_writer *writer, const struct trace_sample *sample);
