/* Completion for bash. Where it offers nothing, bash falls back on file names. */
#include "host/cli/help.h"

/* bash splits "--machine=intel:skylake" at the "=" and the ":". */
static const char driver[] =
    "_baretrace() {\n"
    "    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "    local options= program= choices= i\n"
    "    COMPREPLY=()\n"
    "    if ((COMP_CWORD == 1)) || [[ $previous == help && $word != -* ]]; then\n"
    "        COMPREPLY=($(compgen -W \"$(_baretrace_subcommands)\" -- \"$word\"))\n"
    "        return\n"
    "    fi\n"
    "    _baretrace_options \"${COMP_WORDS[1]}\"\n"
    "    for ((i = 2; i < COMP_CWORD; i++)); do\n"
    "        [[ ${COMP_WORDS[i]} == -- ]] || continue\n"
    "        if [[ $program && $previous == -- && $word != */* ]]; then\n"
    "            COMPREPLY=($(compgen -c -- \"$word\"))\n"
    "        fi\n"
    "        return\n"
    "    done\n"
    "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    [[ $word == = ]] && word=\n"
    "    _baretrace_choices \"${COMP_WORDS[1]} $previous\"\n"
    "    if [[ $choices ]]; then\n"
    "        COMPREPLY=($(compgen -W \"$choices\" -- \"$word\"))\n"
    "    elif [[ $word == -* ]]; then\n"
    "        COMPREPLY=($(compgen -W \"$options --help\" -- \"$word\"))\n"
    "    fi\n"
    "}\n\n"
    "complete -o default -F _baretrace baretrace\n";

static void print_options(const struct command *command)
{
    printf("    %s) program=%s options='", command->name, command->takes_program ? "yes" : "");
    for_each_option(spec, command)
        printf(" --%s", spec->name);
    puts("' ;;");
}

static void print_choices(const struct command *command)
{
    for_each_option(spec, command) {
        if (!spec->choices)
            continue;
        printf("    '%s --%s'", command->name, spec->name);
        if (spec->letter)
            printf(" | '%s -%c'", command->name, spec->letter);
        fputs(") choices='", stdout);
        for (const char *const *choice = spec->choices; *choice; choice++)
            printf(" %s", *choice);
        puts("' ;;");
    }
}

static void print_lookup(const char *name, void (*print_cases)(const struct command *command))
{
    printf("_baretrace_%s() {\n    case $1 in\n", name);
    for (const struct command *const *command = commands; *command; command++)
        print_cases(*command);
    puts("    esac\n}\n");
}

void print_completion(void)
{
    fputs("# Made by `baretrace help --completion`.\n\n_baretrace_subcommands() {\n    echo",
          stdout);
    for (const struct command *const *command = commands; *command; command++)
        printf(" %s", (*command)->name);
    puts("\n}\n");
    print_lookup("options", print_options);
    print_lookup("choices", print_choices);
    fputs(driver, stdout);
}
