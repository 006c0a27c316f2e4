/* PT as a source for reports and flame graphs: exact counts of instructions and calls. */
#pragma once

#include "host/report/sources.h"

#define PT_EVENT_NAME "intel_pt"

void pt_list_sources(struct trace *trace, source_list *sources);

/* Whether the trace has PT, and --event does not leave it out. */
bool pt_is_chosen(const struct trace *trace, const struct filter *filter);
