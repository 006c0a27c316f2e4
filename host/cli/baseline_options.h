/* `stat --baseline`: this run against the counts of an earlier one. */
#pragma once

#include "host/cli/counts.h"
#include "host/cli/options.h"

extern const struct option_group baseline_options;

/*
 * Reads the baseline, and refuses what would make the run vain. `output` is where the counts go, or
 * NULL. With `has_default_events`, a limit that names no event spares times and the kernel's
 * tallies.
 */
void baseline_prepare(const struct event_list *list, bool has_default_events, const char *output);

/* Of the options that change what one program counts, in a fixed order. The caller frees it. */
char *settings_given(void);

/* Tells of each change, and gives the command's exit status. `status` is the program's. */
int baseline_judge(const struct counts *counts, int status);
