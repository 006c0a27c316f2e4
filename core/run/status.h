/* What the screen says about the machine and its jobs. For the service CPU. */
#pragma once

#include "lib/wire/trace.h"

void status_show_machine(void);
void status_show_start(void);
void status_show_end(const struct exit_message *exit);
