/* The manual page. */
#include <stdlib.h>
#include <string.h>

#include "host/cli/help.h"

static const char opening[] =
    ".TH BARETRACE 1 \"\" \"baretrace " VERSION "\"\n"
    ".nh\n.ad l\n"
    ".SH NAME\n"
    "baretrace \\- trace a Linux program on a machine with no operating system\n"
    ".SH SYNOPSIS\n"
    ".B baretrace\n"
    "SUBCOMMAND [OPTIONS]\n"
    ".SH DESCRIPTION\n"
    "A small UEFI kernel runs an unmodified Linux x86\\-64 program, drives the local APIC, the "
    "counters, Intel PT and AMD IBS itself, and streams what they capture to this command. The "
    "machine is QEMU, KVM or a board on a serial line. The program can have threads, but it cannot "
    "fork.\n"
    ".PP\n"
    "Sizes can be written as 64M, 64MiB or 0x10000, numbers as 1e6 or 10k, and times as 1.5 or "
    "200ms. An option that would have no effect is refused.\n";

struct definition {
    const char *term, *meaning;
};

static const struct definition exit_statuses[] = {
    {"0 to 123, 128 + N", "The program's own status, or the signal that ended it."},
    {"123", "With --fail-above, a count rose past its limit."},
    {"124", "The run timed out."},
    {"125", "baretrace itself failed or refused."},
    {"126", "That file cannot be run."},
    {"127", "The program or one of its libraries was not found."},
    {0},
};

static const struct definition variables[] = {
    {"BARETRACE_QEMU", "The QEMU to run, in place of qemu-system-x86_64."},
    {"BARETRACE_FIRMWARE", "The OVMF image; for a CODE file, its VARS file must lie beside it."},
    {"BARETRACE_VPMU", "More options for the virtual PMU, separated by commas."},
    {"XDG_CACHE_HOME", "Saved machines are kept in its folder baretrace; by default in ~/.cache."},
    {"NO_COLOR", "Turns colour off."},
    {0},
};

static void print_line(const char *text)
{
    for (bool starts_line = true; *text; starts_line = *text++ == '\n') {
        if (starts_line && (*text == '.' || *text == '\''))
            fputs("\\&", stdout);
        if (*text == '-')
            fputs("\\-", stdout);
        else if (*text == '\\')
            fputs("\\e", stdout);
        else
            putchar(*text);
    }
    putchar('\n');
}

static void print_definition(const char *term, const char *meaning)
{
    fputs(".TP\n.B\n", stdout);
    print_line(term);
    print_line(meaning);
}

static void print_definitions(const char *title, const struct definition *list)
{
    printf(".SH %s\n", title);
    for (; list->term; list++)
        print_definition(list->term, list->meaning);
}

static const struct command *first_user_of(const struct option_group *wanted)
{
    for (const struct command *const *command = commands;; command++) {
        for (const struct option_group *const *group = (*command)->groups; *group; group++) {
            if (*group == wanted)
                return *command;
        }
    }
}

static void print_group(const struct command *command, const struct option_group *group)
{
    const char *title = group->title ? group->title : "Options";
    const struct command *first = first_user_of(group);

    if (first != command) {
        printf(".PP\n.IR \"%s\" :\nas for\n.BR %s .\n", title, first->name);
        return;
    }
    printf(".PP\n.IR \"%s\" :\n", title);
    for (const struct option_spec *spec = group->options; spec->name; spec++) {
        char *synopsis = option_synopsis(spec);

        print_definition(synopsis, spec->help);
        free(synopsis);
    }
}

static void print_command(const struct command *command)
{
    printf(".SS %s\n.B baretrace %s\n", command->name, command->name);
    print_line(command->usage);
    puts(".PP");
    print_line(command->description ? command->description : command->summary);
    puts(".PP\n.RS\n.EX");
    print_line(command->example);
    puts(".EE\n.RE");
    for (const struct option_group *const *group = command->groups; *group; group++)
        print_group(command, *group);
}

void print_manual(void)
{
    fputs(opening, stdout);
    puts(".SH SUBCOMMANDS");
    for (const struct command *const *command = commands; *command; command++)
        print_command(*command);
    print_definitions("EXIT STATUS", exit_statuses);
    print_definitions("ENVIRONMENT", variables);
    puts(".SH SEE ALSO\n.BR perf (1),\n.BR qemu (1),\nand the pages in share/doc/baretrace.");
}
