/* Futexes: private ones by their address space, shared ones by the content that holds them. */
#pragma once

#include "core/linux/task.h"

/* Gives up the thread's robust futexes, and wakes whoever joins it. */
void futex_thread_ends(struct task *task);
