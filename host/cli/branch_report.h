/* `report -b`. */
#pragma once

#include "host/cli/options.h"
#include "host/report/branches/ranking.h"

extern const struct option_group branch_report_options;

void report_branches(struct branch_limits limits, bool as_json, bool may_page);
