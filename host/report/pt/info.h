/* What `info`, the summary and `list` say of PT. */
#pragma once

#include "host/report/info.h"

extern const struct info_part pt_info_part;

/* Nothing for a trace without PT. */
void pt_print_summary(struct trace *trace);

/* What this processor's PT offers; NULL if it has none. The caller frees it. */
char *pt_describe_processor(const struct cpuid_table *cpuid);
