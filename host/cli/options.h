/*
 * Options, described by tables. One table drives parsing, --help, the man page and completion:
 *
 *     static const char *input = "baretrace.data";
 *     static const struct option_spec options[] = {
 *         {"input", 'i', "FILE", "the trace to read", take_text, .target = &input},
 *         {0},
 *     };
 */
#pragma once

#include "host/util/memory.h"

struct option_spec;

struct option_use {
    const struct option_spec *spec;
    const char *spelling; /* "-F" or "--freq", for messages */
    const char *value;    /* NULL if there is none */
};

struct option_spec {
    const char *name;  /* without its dashes */
    char letter;       /* or 0 */
    const char *value; /* "SIZE"; NULL for a flag; "[=TERMS]" if it may be left out */
    const char *help;
    void (*take)(const struct option_use *use);
    void *target;
    u64 min, max; /* for numbers; a max of 0 is no limit */
    const char *const
        *choices; /* ends in NULL; take_choice insists on one, completion offers them */
};

struct option_group {
    const char *title;                 /* its heading in --help */
    const struct option_spec *options; /* ends in {0} */
    void (*check)(void);               /* optional; runs once the whole command line is read */
};

struct word_list {
    ARRAY(const char *) words;
};

/* Each stores the value in `target`, which has the type named here, or fails with a message. */
void take_flag(const struct option_use *use);    /* bool */
void take_text(const struct option_use *use);    /* const char * */
void take_word(const struct option_use *use);    /* struct word_list: the option can be repeated */
void take_number(const struct option_use *use);  /* u64: 1000, 1k, 1e3, 0x3e8 */
void take_size(const struct option_use *use);    /* u64 bytes: 64M, 64MiB, 64m, 0x10000 */
void take_seconds(const struct option_use *use); /* u64 ns: 1.5, 200ms, 2m */
void take_choice(const struct option_use *use);  /* unsigned: the index in `choices` */

/* For an option with a `take` of its own. Prints "SPELLING VALUE: " and the rest. */
PRINTF_LIKE(2, 3) _Noreturn void option_fail(const struct option_use *use, const char *format, ...);

/* Fails with the nearest name unless `word` is one of `names`, which end in NULL. */
size_t index_of_word(const struct option_use *use, const char *word, const char *const *names);

/* By long name. False for an option that this subcommand does not have. */
bool option_given(const char *name);

/* The options that were given, in their order; NULL past the last. */
const struct option_use *option_given_at(size_t index);

/*
 * No option is ignored: if it was given, fails with "--NAME has no effect " and `when`, which may
 * go on to give advice after a semicolon. "without --OTHER" advises adding that.
 */
void option_reject(const char *name, const char *when);

bool option_value_is_optional(const struct option_spec *spec);

struct command;

/*
 * Takes the options in `words`, which end in NULL, and runs the groups' checks. Returns the
 * operands, which end in NULL too. With --help, prints that and exits.
 */
char **options_parse(const struct command *command, char **words);
