/* System V semaphores. */
#pragma once

struct process;

/* As it ends: takes back what it did with SEM_UNDO. */
void semaphores_undo(const struct process *process);
