/* `report --latency`. */
#pragma once

#include "host/cli/options.h"

extern const struct option_group latency_options;

/* `most_shown` is 0 for the usual number of calls. */
void report_latency(u64 most_shown, bool as_json, bool may_page);
