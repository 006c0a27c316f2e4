/* Splits a command line into options and operands. host/cli/option_values.c reads the values. */
#include "host/cli/options.h"

#include <stdlib.h>
#include <string.h>

#include "host/cli/help.h"
#include "host/util/log.h"
#include "host/util/output.h"
#include "host/util/suggest.h"
#include "host/util/which.h"

static ARRAY(struct option_use) given;

static const struct option_use *find_given(const char *name)
{
    for (size_t i = 0; i < given.count; i++) {
        if (!strcmp(given.items[i].spec->name, name))
            return &given.items[i];
    }
    return NULL;
}

bool option_given(const char *name)
{
    return find_given(name);
}

const struct option_use *option_given_at(size_t index)
{
    return index < given.count ? &given.items[index] : NULL;
}

void option_reject(const char *name, const char *when)
{
    const struct option_use *use = find_given(name);

    if (!use)
        return;
    if (strchr(when, ';'))
        fail("%s has no effect %s", use->spelling, when);
    if (!strncmp(when, "without --", strlen("without --")))
        fail("%s has no effect %s; add %s", use->spelling, when, when + strlen("without "));
    fail("%s has no effect %s; leave it out", use->spelling, when);
}

bool option_value_is_optional(const struct option_spec *spec)
{
    return spec->value && spec->value[0] == '[';
}

static const struct option_spec *find_by_name(const struct command *command, const char *name)
{
    for_each_option(spec, command) {
        if (!strcmp(spec->name, name))
            return spec;
    }
    return NULL;
}

static const struct option_spec *find_by_letter(const struct command *command, char letter)
{
    for_each_option(spec, command) {
        if (spec->letter == letter)
            return spec;
    }
    return NULL;
}

static _Noreturn void fail_unknown(const struct command *command, const char *word)
{
    const char *start = word + strspn(word, "-");
    char *name = xprintf("%.*s", (int)strcspn(start, "="), start);
    struct suggestion nearest = {.typed = name};

    for_each_option(spec, command)
        suggestion_offer(&nearest, spec->name);
    suggestion_offer(&nearest, "help");
    if (nearest.best)
        fail("%s: unknown option %s; did you mean --%s?", command->name, word, nearest.best);
    fail("%s: unknown option %s; see baretrace %s --help", command->name, word, command->name);
}

static _Noreturn void show_help(const struct command *command)
{
    print_command_help(command);
    output_close(stdout, "-");
    exit(0);
}

/* Takes the value from `*rest` if the option needs one and none was attached. */
static void take(struct option_use use, char ***rest)
{
    const struct option_spec *spec = use.spec;

    if (use.value && !spec->value)
        fail("%s takes no value", use.spelling);
    if (!use.value && spec->value && !option_value_is_optional(spec)) {
        if (!**rest || !strcmp(**rest, "--"))
            fail("%s needs a value: %s %s", use.spelling, use.spelling, spec->value);
        use.value = *(*rest)++;
    }
    *array_push(&given) = use;
    spec->take(&use);
}

static void take_long(const struct command *command, const char *word, char ***rest)
{
    const char *equals = strchr(word, '=');
    char *spelling = xprintf("%.*s", (int)strcspn(word, "="), word);
    const struct option_spec *spec = find_by_name(command, spelling + 2);

    if (!strcmp(word, "--help"))
        show_help(command);
    if (!spec)
        fail_unknown(command, word);
    take((struct option_use){spec, spelling, equals ? equals + 1 : NULL}, rest);
}

/* Flags can be run together, and the last letter can have its value attached: -UF999. */
static void take_letters(const struct command *command, const char *word, char ***rest)
{
    /* "-cpus" is a slip for "--cpus", and not "-c pus". */
    if (word[2] && find_by_name(command, word + 1))
        fail_unknown(command, word);
    for (const char *letter = word + 1; *letter; letter++) {
        const struct option_spec *spec = find_by_letter(command, *letter);

        if (!spec && !strcmp(word, "-h"))
            show_help(command);
        if (!spec)
            fail_unknown(command, word);
        const char *attached = spec->value && letter[1] ? letter + 1 : NULL;

        take((struct option_use){spec, xprintf("-%c", *letter), attached}, rest);
        if (attached)
            return;
    }
}

static void check_operands(const struct command *command, char **operands, size_t count)
{
    if (count < command->min_operands)
        fail("%s: %s; usage: baretrace %s %s", command->name,
             command->takes_program ? "no program to run" : "an argument is missing", command->name,
             command->usage);
    if (count > command->max_operands && find_by_name(command, "input") && !option_given("input"))
        fail("%s takes no operand; to read %s, put -i before it", command->name,
             operands[command->max_operands]);
    if (count > command->max_operands && !command->takes_program)
        fail("%s: unexpected argument '%s'; usage: baretrace %s %s", command->name,
             operands[command->max_operands], command->name, command->usage);
}

static bool is_command(const char *word)
{
    char *path = which(word);
    bool is_found = path;

    free(path);
    return is_found;
}

static bool has_separator(char **words)
{
    while (*words && strcmp(*words, "--") != 0)
        words++;
    return *words;
}

/* In `--pt mode=stop -- PROG` and `--itrace b`, the word can only be meant as the value. */
static void refuse_detached_value(const struct command *command, char **rest)
{
    const struct option_use *last = &given.items[given.count - 1];
    const char *word = *rest;

    if (last->value || !option_value_is_optional(last->spec) || !word || word[0] == '-')
        return;
    if (command->takes_program ? has_separator(rest) && !strchr(word, '/') && !is_command(word)
                               : !command->max_operands)
        fail("%s %s: join the two, as in %s=%s", last->spelling, word, last->spelling, word);
}

char **options_parse(const struct command *command, char **words)
{
    char **operands = words; /* gathered in place, behind the word being read */
    size_t count = 0;
    bool options_ended = false;

    while (*words) {
        char *word = *words++;

        if (options_ended || word[0] != '-' || !word[1]) {
            operands[count++] = word;
            options_ended |= command->takes_program;
        } else if (!strcmp(word, "--")) {
            options_ended = true;
        } else if (word[1] == '-') {
            take_long(command, word, &words);
            refuse_detached_value(command, words);
        } else {
            take_letters(command, word, &words);
        }
    }
    operands[count] = NULL;
    check_operands(command, operands, count);
    for (const struct option_group *const *group = command->groups; *group; group++) {
        if ((*group)->check && !command->checks_options_itself)
            (*group)->check();
    }
    return operands;
}
