#include "host/cli/help.h"

#include <stdlib.h>
#include <string.h>

#include "host/util/log.h"
#include "host/util/suggest.h"

#define PAGE_WIDTH  80
#define HELP_COLUMN 28

const struct command *command_named(const char *name)
{
    struct suggestion nearest = {.typed = name};

    for (const struct command *const *command = commands; *command; command++) {
        if (!strcmp((*command)->name, name))
            return *command;
        suggestion_offer(&nearest, (*command)->name);
    }
    if (name[0] == '-')
        fail("unknown option %s; the subcommand comes first, see baretrace --help", name);
    if (nearest.best)
        fail("unknown subcommand '%s'; did you mean '%s'?", name, nearest.best);
    fail("unknown subcommand '%s'; see baretrace --help", name);
}

/* The cursor is already at column `indent`. */
static void print_wrapped(const char *text, int indent)
{
    int column = indent;

    while (*text) {
        int length = (int)strcspn(text, " ");

        if (column > indent && column + 1 + length > PAGE_WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", length, text);
        text += length + (text[length] == ' ');
    }
    putchar('\n');
}

char *option_synopsis(const struct option_spec *spec)
{
    const char letter[] = {'-', spec->letter, ',', ' ', '\0'};
    const char *gap = spec->value && !option_value_is_optional(spec) ? " " : "";

    return xprintf("%s--%s%s%s", spec->letter ? letter : "", spec->name, gap,
                   spec->value ? spec->value : "");
}

static void print_option(const struct option_spec *spec)
{
    char *synopsis = option_synopsis(spec);
    int column = printf("  %s%s", spec->letter ? "" : "    ", synopsis);

    if (column + 2 > HELP_COLUMN) {
        putchar('\n');
        column = 0;
    }
    printf("%*s", HELP_COLUMN - column, "");
    print_wrapped(spec->help, HELP_COLUMN);
    free(synopsis);
}

static void print_examples(const char *lines)
{
    printf("\nExample%s:\n", strchr(lines, '\n') ? "s" : "");
    while (*lines) {
        int length = (int)strcspn(lines, "\n");

        printf("  %.*s\n", length, lines);
        lines += length + (lines[length] == '\n');
    }
}

void print_command_help(const struct command *command)
{
    printf("Usage: baretrace %s %s\n\n", command->name, command->usage);
    print_wrapped(command->description ? command->description : command->summary, 0);
    for (const struct option_group *const *group = command->groups; *group; group++) {
        printf("\n%s:\n", (*group)->title ? (*group)->title : "Options");
        for (const struct option_spec *spec = (*group)->options; spec->name; spec++)
            print_option(spec);
    }
    print_examples(command->example);
}

void print_overview(FILE *out)
{
    fputs("Usage: baretrace SUBCOMMAND [OPTIONS]\n\n"
          "Runs an unmodified Linux program on a machine with no operating system, under\n"
          "the processor's tracing facilities.\n\nSubcommands:\n",
          out);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(out, "  %-10s %s\n", (*command)->name, (*command)->summary);
    fputs("\nExample:\n"
          "  baretrace record -- gzip -9 -k big.txt && baretrace report\n\n"
          "See baretrace SUBCOMMAND --help for options, and baretrace --version.\n",
          out);
}

static bool wants_manual, wants_completion;

static const struct option_spec help_specs[] = {
    {"man", 0, NULL, "print the manual page, as roff", take_flag, .target = &wants_manual},
    {"completion", 0, NULL, "print the completion script for bash", take_flag,
     .target = &wants_completion},
    {0},
};

static const struct option_group help_options = {"Options", help_specs, NULL};

static int run_help(char **operands)
{
    if (operands[0])
        option_reject("man", "with a subcommand");
    if (operands[0] || wants_manual)
        option_reject("completion", "with a subcommand or --man");

    if (wants_manual)
        print_manual();
    else if (wants_completion)
        print_completion();
    else if (operands[0])
        print_command_help(command_named(operands[0]));
    else
        print_overview(stdout);
    return 0;
}

const struct command help_command = {
    .name = "help",
    .summary = "Describe a subcommand",
    .usage = "[SUBCOMMAND | --man | --completion]",
    .example = "baretrace help record\n"
               "source <(baretrace help --completion)",
    .groups = {&help_options},
    .max_operands = 1,
    .run = run_help,
};
