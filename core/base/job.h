/* The options of the job in hand. They do not change once it has begun. */
#pragma once

#include "lib/wire/job.h"

/* With the defaults filled in. Each text member also has a NUL after it. */
extern struct job_message job;
