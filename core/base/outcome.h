/* Whether the run has ended, and how. Any CPU may call these. */
#pragma once

#include "lib/wire/trace.h"

/* Ends the run, unless it has ended already. The program's CPUs stop at their next checkpoint. */
void run_end(const struct exit_message *exit);

bool run_has_ended(void);
const struct exit_message *run_exit(void);
