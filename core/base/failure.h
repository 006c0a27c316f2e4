/*
 * Why a job cannot go on. A step that can fail returns one of these, or NULL, and each caller
 * passes it up to core/run/, which alone ends the run for it.
 */
#pragma once

#include "lib/wire/trace.h"

#define SENTENCE_LIMIT 512

struct failure {
    enum exit_cause cause;
    char reason[SENTENCE_LIMIT];
};

/* It lasts until this CPU's next, so do not sleep with it. */
PRINTF_LIKE(2, 3)
__attribute__((warn_unused_result, returns_nonnull)) const struct failure *
failure_of(enum exit_cause cause, const char *format, ...);

#define refuse(...) failure_of(CAUSE_REFUSED, __VA_ARGS__)

/* `what` completes "there is no memory for". */
#define refuse_for_memory(what) refuse("there is no memory for %s; raise --memory", what)
