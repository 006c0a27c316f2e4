/* Signals that wait for a thread or a process. */
#pragma once

#include "core/linux/abi.h"
#include "lib/list.h"

#define SIGNAL_COUNT       64
#define MAX_QUEUED_SIGNALS 4096 /* in one queue; only those that do not merge are refused */

/* Zeroed, it is empty. */
struct signal_queue {
    u64 set;
    struct list details; /* oldest first */
    size_t count;
};

static inline bool signal_is_valid(int number)
{
    return number >= 1 && number <= SIGNAL_COUNT;
}

static inline u64 signal_bit(int number)
{
    return BIT(number - 1);
}

/* An ordinary signal merges with one that waits; real-time ones and a timer's do not. 0 or -EAGAIN.
 */
s64 signal_queue_add(struct signal_queue *queue, const siginfo_t *info);

/* Takes the oldest of the lowest number in `set`. */
bool signal_queue_take(struct signal_queue *queue, u64 set, siginfo_t *info);
void signal_queue_drop(struct signal_queue *queue, u64 set);

/* What that POSIX timer sent and nobody has taken yet, or NULL. */
siginfo_t *signal_queue_find_timer(struct signal_queue *queue, int timer_id);
