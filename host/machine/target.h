/* A job on a board that waits for jobs. */
#pragma once

#include "host/link/console.h"
#include "host/link/session.h"

/* Waits until the board is ready for a job. The console stays open until we exit. */
void target_open(const struct console_request *request);

/* Sends the job, runs it to its end, and returns the status that we should exit with. */
int target_run(const struct session_plan *plan);

/* Whether the board hung in that run and has been reset. If so, the next run is its last try. */
bool target_begin_rerun(void);
