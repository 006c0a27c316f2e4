/* PT as a source for reports and flame graphs: exact counts of instructions and calls. */
#pragma once

#include "host/report/sources.h"
#include "host/trace/counts/path_counts.h"

#define PT_EVENT_NAME "intel_pt"

void pt_list_sources(struct trace *trace, source_list *sources);
bool source_is_pt(const struct source *source);

/* Whether the trace has PT, and --event does not leave it out. */
bool pt_is_chosen(const struct trace *trace, const struct filter *filter);

/* For a view that needs samples or packets: fails if only the counts of --exact are chosen. */
void pt_refuse_counts_alone(struct trace *trace, const struct filter *filter);

/* In that shape, with the filter's window of time. Valid until the next call. It warns of gaps. */
NEVER_NULL const struct path_counts *pt_counts_for(struct trace *trace, const struct filter *filter,
                                                   struct counts_shape shape, bool is_quiet);
