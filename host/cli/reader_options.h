/* The options that the subcommands which read a trace have in common. */
#pragma once

#include "host/cli/options.h"
#include "host/report/profile.h"

extern const char *input_path;
extern struct profile_options profile_options;

extern const struct option_group input_group;  /* -i */
extern const struct option_group filter_group; /* fills profile_options.filter */
extern const struct option_group frames_group; /* --sort, --lines and inlining: fills the rest */

/* Adds to a name_list. */
void take_names(const struct option_use *use);

/* The one filter that `top` has too. */
#define PID_OPTION                                                                                 \
    {                                                                                              \
        "pid", 0, "PROCESSES", "only these processes, by id or by program name", take_names,       \
            .target = &profile_options.filter.processes                                            \
    }

/* For a subcommand that has no use for the rest of frames_group. */
void take_no_inline(const struct option_use *use);

/* A double, from 0 to 100, with or without "%". */
void take_percent(const struct option_use *use);
