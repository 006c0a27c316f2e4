/* A thread, as far as running it goes. What Linux adds is in core/linux/task.h. */
#pragma once

#include "arch/context.h"
#include "arch/fpu.h"
#include "core/sched/timer.h"
#include "core/space/space.h"

#define MAX_THREADS       32768
#define THREAD_STACK_SIZE (32 * KIB)
#define THREAD_NAME_SIZE  16

enum thread_state {
    THREAD_RUNNABLE,
    THREAD_RUNNING,
    THREAD_BLOCKED,
    THREAD_DEAD,
};

enum wake_reason {
    WAKE_EVENT,
    WAKE_TIMEOUT,
    WAKE_SIGNAL,
};

/* What a thread has used, or all of a process's. A turn's time is added as it ends. */
struct usage {
    u64 time; /* in TSC ticks */
    u64 faults, switches;
};

struct thread {
    struct fpu_state fpu; /* while it is off the CPU, as are the next three */
    u64 fs_base, gs_base; /* arch_prctl() keeps the first up to date, for Python frames */
    struct context *context;

    u32 id, process_id;  /* in the trace */
    struct space *space; /* the NMI handler reads it: see sched_change_space() */
    char name[THREAD_NAME_SIZE];
    u8 *stack;      /* the kernel's; its lowest address */
    u64 initial_sp; /* the program's */
    struct list_link in_all_threads;

    enum thread_state state;
    struct cpu *cpu; /* where it runs, or last ran */
    struct cpu_set affinity;
    int nice;                  /* sets the length of its turns */
    struct list_link in_queue; /* of runnable threads, or of waiters */
    struct timer timeout;
    enum wake_reason woken_by;
    bool interruptible;
    u64 running_since, queued_since;
    struct usage usage, *process_usage;
    const struct failure *failure; /* see thread_fail() */

    struct memory_policy policy;
    struct thread_counters *counters; /* core/capture/counters/ */
    struct pt_subject *pt;            /* core/capture/pt/ */
    struct thread_branches *branches; /* core/capture/branches.c */
    struct absence *absence;          /* core/capture/off_cpu.c */
    struct open_calls *open_calls;    /* of probed functions: see core/capture/probes/probes.c */
};

extern struct list all_threads;
extern size_t thread_count;

static inline struct thread *this_thread(void)
{
    return this_cpu()->thread;
}

/*
 * A syscall or a fault returns to the program, which has no use for a reason. So the thread carries
 * it, if it is not NULL, to core/run/ on its way out of the kernel.
 */
static inline void thread_fail(const struct failure *failure)
{
    if (!failure)
        return;
    this_thread()->failure = failure;
    cpu_note_chores(this_cpu());
}

/* The program's registers, saved at its last entry to the kernel. */
static inline struct trap_frame *thread_frame(const struct thread *thread)
{
    return (struct trap_frame *)(thread->stack + THREAD_STACK_SIZE) - 1;
}

/*
 * The first member of a zeroed object of `size` bytes; NULL if there is no memory. Once started,
 * it calls `start` with the kernel lock held.
 */
struct thread *thread_create(size_t size, void (*start)(void));

/* The first only takes it off the list, for a thread that is still on its stack. */
void thread_retire(struct thread *thread);
void thread_destroy(struct thread *thread);

void thread_rename(struct thread *thread, const char *name);

/* Tells the trace. The second is for a thread that is about to enter that space. */
void thread_announce(const struct thread *thread, enum thread_change change);
void thread_announce_in(const struct thread *thread, enum thread_change change,
                        const struct space *space);
