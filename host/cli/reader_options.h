/* The options that the subcommands which read a trace have in common. */
#pragma once

#include "host/cli/options.h"
#include "host/report/profile.h"
#include "host/report/screen.h"

extern const char *input_path;
extern struct profile_options profile_options;
extern bool wants_full_names, hides_native;

extern const struct option_group input_group;  /* -i */
extern const struct option_group filter_group; /* fills profile_options.filter */
extern const struct option_group frames_group; /* --sort, --lines and inlining: fills the rest */

/* The trace at `input_path`, after check_functions(). */
NEVER_NULL struct trace *open_input(void);

/* Applies --no-native and --time, looks up the functions of -S, and warns of unknown ones. */
void check_functions(struct trace *trace);

/* The same without the warnings, for the first of two traces. */
void apply_options(struct trace *trace);

/* screen_open(), for a subcommand that has FULL_NAMES_OPTION. */
struct screen open_screen(bool may_page);

#define FULL_NAMES_OPTION                                                                          \
    {                                                                                              \
        "full-names", 0, NULL, "do not shorten long names", take_flag, .target = &wants_full_names \
    }

#define NO_NATIVE_OPTION                                                                           \
    {                                                                                              \
        "no-native", 0, NULL, "hide the Python interpreter's own C frames", take_flag,             \
            .target = &hides_native                                                                \
    }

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
