#include "core/base/job.h"

#include "core/base/job_state.h"

struct job_message job JOB_STATE;
