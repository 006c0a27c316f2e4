/* Signals: who gets them, and when. All of it needs the kernel lock. */
#pragma once

#include "core/linux/task.h"

#define SIGNAL_COUNT 64

/* As rt_sigaction has it. */
struct signal_action {
    u64 handler, flags, restorer, mask;
};

extern struct signal_action signal_actions[SIGNAL_COUNT + 1];

static inline bool signal_is_valid(int number)
{
    return number >= 1 && number <= SIGNAL_COUNT;
}

static inline u64 signal_bit(int number)
{
    return BIT(number - 1);
}

/* With everything else zero. */
siginfo_t signal_details(int number, int code);

/* To one thread, or with NULL to any that does not block it. 0 or -EAGAIN. */
s64 signal_send(struct task *task, const siginfo_t *info);

/* What that POSIX timer sent there and nobody has taken yet, or NULL. */
siginfo_t *signal_queued_by_timer(struct task *task, int timer_id);
/* From the process, to the calling thread. */
void signal_raise(int number);

/* For a fault, which cannot wait: without a handler that may run now, the process dies. */
void signal_force(const siginfo_t *info, const char *reason);

/* Ends the run, with the calling thread's stack. */
void signal_kill_process(int number, u64 fault_address, const char *reason);

/* After an action has changed: drops the signal's pending copies if it is now ignored. */
void signal_action_changed(int number);

void signals_set_blocked(u64 set);

/* Blocks the set at `from`, if that is not 0, until the current syscall returns. */
s64 signals_block_for_call(u64 from, size_t size);

u64 signals_pending(void);

/* Takes the lowest pending signal in `set`. */
bool signal_take(u64 set, siginfo_t *info);

/* sched_wait(), which a signal ends or prevents. */
enum wake_reason signals_wait(struct list *waiters, u64 deadline);

/* On the way back to the program: restarts the syscall, enters handlers or ends the run. */
void signals_deliver(struct trap_frame *frame);

void signals_thread_ends(struct task *task);
