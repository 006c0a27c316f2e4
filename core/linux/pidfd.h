/* Descriptors that stand for a process. */
#pragma once

#include "core/linux/process.h"

/* The descriptor, or minus an errno. */
s64 pidfd_open_for(struct process *process, u32 flags);

/* NULL if it is no pidfd. The process may have been reaped. */
struct process *pidfd_process(int descriptor);
