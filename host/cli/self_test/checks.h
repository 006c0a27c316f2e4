/*
 * Whether a facility really delivers: a run of host/cli/self_test/program.asm, and what it must
 * show.
 */
#pragma once

#include "host/trace/trace.h"

#define MAX_CHECK_WORDS 8
#define UNTIL_TIMEOUT   1000000000000000 /* turns */

struct check {
    const char *name;
    const char *words[MAX_CHECK_WORDS]; /* options of `record`; ends in NULL */
    u64 turns;

    /* Of a complete run. `found` gets a phrase, which the caller frees. */
    bool (*passes)(const struct check *check, struct trace *trace, char **found);
};

/* The first asks nothing of the machine. Ends in {0}. */
extern const struct check checks[];
