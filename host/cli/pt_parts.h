/* --slowest and --snapshot, which confine `script` to parts of a trace's PT. */
#pragma once

#include "host/cli/options.h"
#include "host/report/script.h"

extern const struct option_group pt_part_options;

bool pt_parts_are_chosen(void);

/* Prints with `view`, which is one of itrace.h's, as the options ask. */
void print_pt_parts(const struct script *script, void (*view)(const struct script *script));
