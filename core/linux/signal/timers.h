/* Timers that send signals: alarm(), the three itimers and POSIX timers. */
#pragma once

#include "core/linux/process.h"

/* An exec deletes the POSIX timers, and an exit the itimers too. */
void signal_timers_delete(struct process *process, bool itimers_too);
