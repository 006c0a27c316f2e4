/* The job in hand: takes it in, frame by frame. */
#pragma once

#include "lib/wire/job.h"

/* Strings one after another, each with its NUL. */
struct string_block {
    char *data;
    size_t size, capacity;
};

/* With the defaults filled in. Each text member also has a NUL after it. */
extern struct job_message job;
extern struct string_block job_arguments, job_environment;

/* True once MSG_JOB has come. */
bool job_has_begun(void);

/* Returns true when the job is whole. Whatever is wrong with it refuses the run. */
bool job_accept(const struct frame *frame);
