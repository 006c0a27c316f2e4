/* What the screen says about the machine and its jobs. For the service CPU. */
#pragma once

#include "lib/wire/trace.h"

void bulletin_machine(void);
void bulletin_job_starts(void);
void bulletin_job_ended(const struct exit_message *exit);
