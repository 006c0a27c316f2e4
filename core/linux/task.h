/* A thread, as Linux programs know it. */
#pragma once

#include "core/linux/abi.h"
#include "core/sched/scheduler.h"

struct pending_signals {
    u64 set;
    struct list queue; /* their details, oldest first */
};

struct task {
    struct thread thread;

    u64 blocked;
    u64 awaited; /* by sigtimedwait */
    u64 offered; /* the process's signals that this thread was picked to take */
    struct pending_signals pending;
    stack_t signal_stack;
    u64 mask_to_restore; /* after a call that waited under another mask */
    bool must_restore_mask;

    u64 futex_address;
    u32 futex_bits;
    u64 id_to_clear, robust_list; /* addresses that matter when the thread ends */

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

/* 0 means the caller. */
static inline struct task *task_by_id(s32 id)
{
    return id ? task_of(thread_by_id((u64)id)) : this_task();
}
