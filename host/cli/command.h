/* A subcommand. Each is defined in a file of its own and listed in host/cli/commands.c. */
#pragma once

#include "host/cli/options.h"
#include "host/util/output.h"

#define VERSION           "0.1.0"
#define MAX_OPTION_GROUPS 16

struct command {
    const char *name;
    const char *summary;     /* one line, in the list of subcommands */
    const char *usage;       /* what follows the name: "[-i FILE] [--json]" */
    const char *description; /* optional; one paragraph, which is wrapped for you */
    const char *example;     /* whole command lines, separated by newlines */
    const struct option_group *groups[MAX_OPTION_GROUPS];

    /* With takes_program, the first operand ends the options and any number may follow it. */
    bool takes_program;
    unsigned min_operands, max_operands;
    bool checks_options_itself; /* run() calls the groups' checks, since it may take more options */

    /* `operands` ends in NULL. Returns the exit status; stdout is flushed and checked for it. */
    int (*run)(char **operands);
};

/* Ends in NULL. */
extern const struct command *const commands[];

/* Visits each option of a command. */
#define for_each_option(spec, command)                                                             \
    for (const struct option_group *const *group_ = (command)->groups; *group_; group_++)          \
        for (const struct option_spec *(spec) = (*group_)->options; (spec)->name; (spec)++)
