/* What the screen and each run say about the machine and its jobs. For the service CPU. */
#pragma once

#include "lib/wire/trace.h"

void status_show_machine(void);

/* With the kernel lock: the boot's alarms as warnings, and the inventory if the job asks for it. */
void status_describe_machine(void);

void status_show_start(void);
void status_show_end(const struct exit_message *exit);
