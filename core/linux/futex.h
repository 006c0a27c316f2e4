/* Futexes. With one process, a private one and a shared one are the same. */
#pragma once

#include "core/linux/task.h"

/* Gives up the thread's robust futexes, and wakes whoever joins it. */
void futex_thread_ends(struct task *task);
