/* Signals: who gets them, and when. All of it needs the kernel lock. */
#pragma once

#include "core/linux/process.h"

#define HANDLER_DEFAULT 0
#define HANDLER_IGNORE  1

#define UNBLOCKABLE (signal_bit(SIGKILL) | signal_bit(SIGSTOP))
#define STOPPING_BY_DEFAULT                                                                        \
    (signal_bit(SIGSTOP) | signal_bit(SIGTSTP) | signal_bit(SIGTTIN) | signal_bit(SIGTTOU))

/* With everything else zero, but for the caller's ids where `code` says that it is the sender. */
siginfo_t signal_details(int number, int code);

/* To one thread, or to any of a process's that does not block it. 0 or -EAGAIN. */
s64 signal_task(struct task *task, const siginfo_t *info);
s64 signal_process(struct process *process, const siginfo_t *info);

/* From the process, to the calling thread. */
void signal_raise(int number);

bool signal_is_ignored(const struct process *process, int number);

/* After an action has changed: drops the signal's pending copies if it is now ignored. */
void signal_action_changed(int number);

/* As an exec does. Those that are ignored stay so. */
void signals_reset_handlers(struct process *process);

void signals_set_blocked(u64 set);

/* Blocks the set at `from`, if that is not 0, until the current syscall returns. */
s64 signals_block_for_call(u64 from, size_t size);

u64 signals_pending(void);

/* What the calling thread must act on now. Signals that were offered to another are not its own. */
u64 signals_due(void);

/* Takes the lowest pending signal in `set`. */
bool signal_take(u64 set, siginfo_t *info);

/* Finds other takers for what the calling thread was offered and now blocks. */
void signals_pass_on_offers(void);

/* sched_wait(), which a signal ends or prevents. */
enum wake_reason signals_wait(struct list *waiters, u64 deadline);

/* For the waits that no other signal ends. */
static inline bool task_is_dying(const struct task *task)
{
    return task->must_die || task->process->pending.set & signal_bit(SIGKILL);
}

void signals_thread_ends(struct task *task);
