#include "host/cli/command.h"

/* One line a subcommand, in the order of --help. NAME_command is in host/cli/NAME.c. */
/* clang-format off */
#define EACH_COMMAND(X) \
    X(record) \
    X(stat) \
    X(top) \
    X(list) \
    X(image) \
    X(pull) \
    X(self_test) \
    X(info) \
    X(report) \
    X(annotate) \
    X(script) \
    X(mem) \
    X(diff) \
    X(export) \
    X(help)
/* clang-format on */

#define DECLARE(name) extern const struct command name##_command;
#define ADDRESS(name) &name##_command,

EACH_COMMAND(DECLARE)

const struct command *const commands[] = {EACH_COMMAND(ADDRESS) NULL};
