#pragma once

#include "host/pack/job.h"

/* Whether the job's program, to judge by its symbols and its libraries', may start another. */
bool job_may_start_programs(const struct job *job);
