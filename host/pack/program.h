#pragma once

#include "host/pack/job.h"

/*
 * Makes `arguments`, which end in NULL, the job's command, and packs what it needs to start. Call
 * it after setting variables and packing --file. Fails with 126 or 127, as a shell would.
 */
void job_set_program(struct job *job, char **arguments);
