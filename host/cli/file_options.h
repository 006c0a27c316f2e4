/* The part of MACHINE that says which of the host's files a job may read and change. */
#pragma once

#include "host/cli/options.h"
#include "host/pack/job.h"

extern const struct option_group file_options;

/* For a job with a host and a program. */
void file_options_add_to_job(struct job *job);
