/* -b, -j and --call-graph lbr. */
#pragma once

#include "host/cli/capture_options.h"

extern const struct facility branches_facility;

void branch_options_take_call_graph(void);
