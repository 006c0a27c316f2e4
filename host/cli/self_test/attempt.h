/* One run for the self-test, in a process of its own, so that no failure ends the whole. */
#pragma once

#include "host/trace/trace.h"

struct attempt {
    struct trace *trace; /* NULL if no run began */
    bool was_answered;   /* a kernel took up the job, if only to refuse it */
    char *messages;      /* all of its stderr */
};

/* Runs a job with its trace in `path`, and returns the status to exit with. */
typedef int attempt_body(const void *context, const char *path);

/* With `is_aloud`, its messages also appear as they come. */
struct attempt attempt_run(attempt_body *body, const void *context, bool is_aloud);

/* Safe text, which the caller frees. */
char *attempt_last_message(const struct attempt *attempt);

void attempt_free(struct attempt *attempt);
