/* A thread, as Linux programs know it. */
#pragma once

#include "core/linux/signal/queue.h"
#include "core/sched/scheduler.h"

#define MAX_PINS 8 /* no syscall works on more than two paths at once */

struct content;
struct node;
struct process;

/* A word of private memory, by its space; or of shared memory, by its content. */
struct futex_key {
    const void *owner;
    u64 offset;
};

struct task {
    struct thread thread;
    u32 id; /* the thread's, until an exec gives it the process's */
    struct process *process;
    struct list_link in_process;
    int scheduling_policy;
    bool must_die; /* at its next return from the kernel: its process exits or execs */
    struct task *vfork_parent, *vfork_child; /* the first sleeps until the second execs or exits */

    /* For the length of one syscall. */
    struct content *pins[MAX_PINS]; /* the nodes that it has last looked up */
    size_t pin_count;
    u64 deadline; /* of a wait that a signal cut short, or 0: see deadline_after() */

    u64 blocked;
    u64 awaited; /* by sigtimedwait */
    u64 offered; /* the process's signals that this thread was picked to take */
    struct signal_queue pending;
    stack_t signal_stack;
    u64 mask_to_restore; /* after a call that waited under another mask */
    bool must_restore_mask;

    struct futex_key futex;
    u32 futex_bits;
    u64 id_to_clear, robust_list; /* addresses that matter when the thread ends */

    struct node *proc_directory; /* once somebody has looked at it */

    u64 rseq_area;
    u32 rseq_signature;
    u64 rseq_turn; /* thread.running_since when the area was last brought up to date */
};

static inline struct task *task_of(struct thread *thread)
{
    return thread ? container_of(thread, struct task, thread) : NULL;
}

static inline struct task *this_task(void)
{
    return container_of(this_thread(), struct task, thread);
}

/* Of any process. 0 means the caller. */
struct task *task_by_id(s32 id);

/* With no process yet. NULL if there are too many or memory is short. */
struct task *task_create(void (*start)(void));

/* For one that never started. */
void task_destroy(struct task *task);

/* Keeps the content, and the node that it is part of, for the current syscall. It takes NULL. */
void task_pin(struct content *content);
void task_unpin_all(struct task *task);

/* The caller leaves its space for another, or for `empty_space`. */
void task_change_space(struct space *space);

/* Gives up one use of it. The last frees it. */
void task_release_space(struct space *space);
