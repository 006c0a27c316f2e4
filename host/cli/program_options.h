/* The part of MACHINE that travels with the job, so that `image` has it too. */
#pragma once

#include "host/cli/options.h"
#include "host/pack/job.h"

/* The first also apply to a job with no program. */
extern const struct option_group run_options, program_options;

/* --timeout in ns, or 0. */
u64 timeout_from_options(void);

/*
 * A job that runs `command`, with its files packed, and captures nothing yet. If `command` is
 * empty, the job describes the machine and ends.
 */
struct job *job_from_options(char **command, bool has_host);
