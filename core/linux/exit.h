/* The death of threads and processes. All of it needs the kernel lock. */
#pragma once

#include "core/linux/process.h"

/*
 * Has every thread of the caller's process die, unless that is under way. The end of the first
 * process is the end of the run.
 */
void process_end(const struct exit_message *how);

/* Ends the calling thread, which holds nothing. The last of a process leaves a zombie. */
_Noreturn void task_exit(void);

/* For an exec: sleeps until the caller is its process's only thread. False if it must die itself.
 */
bool task_outlive_others(void);

/* What a thread owes the space that it leaves, by exit or exec. */
void task_leave_program(struct task *task);
