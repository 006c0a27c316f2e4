/* What `info`, the summary and `list` say of PT. */
#pragma once

#include "host/report/info.h"

extern const struct info_part pt_info_part;

/* Nothing for a trace without PT. */
void pt_print_summary(struct trace *trace);

/* What this processor's PT offers, as the rest of a line on stdout. */
void pt_print_offer(const struct cpuid_table *cpuid);

/* For the end of `record --exact`, even a quiet one. */
void pt_warn_of_inexact_counts(struct trace *trace);
