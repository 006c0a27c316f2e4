/* --cpu-freq and --prefetchers. */
#pragma once

#include "host/cli/options.h"
#include "host/pack/job.h"

extern const struct option_group control_options;

bool control_is_wanted(void);
void control_add_to_job(struct job *job);
