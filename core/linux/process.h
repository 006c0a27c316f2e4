/* Processes, and the tree that they form. All of it needs the kernel lock. */
#pragma once

#include <linux/resource.h>

#include "core/linux/alarm.h"
#include "core/linux/fs/descriptors.h"
#include "core/linux/identity.h"
#include "core/linux/task.h"

#define MAX_PROCESSES 4096 /* zombies included */
#define ITIMER_COUNT  3
#define INIT_ID       1 /* what an orphan takes for its parent; there is no such process */

/* As rt_sigaction has it. */
struct signal_action {
    u64 handler, flags, restorer, mask;
};

/* What a parent learns by waiting: CLD_EXITED and the like, with the status or the signal. */
struct process_news {
    int code; /* 0 for none */
    int status;
};

/* What a fork copies just as it is, and an exec leaves alone. */
struct heritage {
    u32 group, session;
    u32 umask;
    struct credentials credentials;
    struct rlimit64 limits[RLIM_NLIMITS];
    bool no_new_privileges;
};

struct itimer {
    struct alarm alarm;
    struct process *process;
};

struct process {
    u32 id;
    u32 users; /* its place in the tree, and pidfds */
    struct list_link in_all_processes;
    struct list tasks; /* oldest first; none once it is a zombie */
    size_t task_count;
    char name[THREAD_NAME_SIZE]; /* of a zombie */
    u64 start_time;

    struct process *parent; /* NULL for the first, and for an orphan */
    struct list children;
    struct list_link in_parent;
    struct list waiters; /* threads that wait for its children */
    int exit_signal, parent_death_signal;
    bool is_subreaper, has_execed;

    bool is_stopped, is_ending;
    struct list stopped_tasks;
    struct process_news news, ending;
    struct readiness readiness; /* of its pidfds */

    struct heritage inherited;
    struct descriptor_table descriptors;
    struct node *directory; /* the working one */
    struct node *program;
    struct node *proc_directory; /* once somebody has looked at it */

    struct signal_action actions[SIGNAL_COUNT + 1];
    struct signal_queue pending;
    struct readiness signal_readiness; /* of its signalfds */
    struct itimer itimers[ITIMER_COUNT];
    struct list posix_timers;
    int next_timer_id;
    struct alarm cpu_limit;

    struct usage usage, children_usage; /* the second, of those that it has waited for */
    u64 peak_memory, children_peak_memory;
};

/* Oldest first. A zombie is there until it is waited for. */
extern struct list all_processes;
extern size_t process_count;

#define for_each_process(name)       list_for_each(struct process, name, &all_processes, in_all_processes)
#define for_each_task(name, process) list_for_each(struct task, name, &(process)->tasks, in_process)

static inline struct process *this_process(void)
{
    return this_task()->process;
}

static inline bool process_is_zombie(const struct process *process)
{
    return !process->task_count;
}

static inline u32 process_parent_id(const struct process *process)
{
    return process->parent ? process->parent->id : INIT_ID;
}

/* 0 means the caller's. */
struct process *process_by_id(s32 id);

/* Its oldest thread; NULL for a zombie. */
struct task *process_first_task(const struct process *process);
const char *process_name(const struct process *process);

/* `empty_space` for a zombie. */
struct space *process_space(const struct process *process);
u64 process_peak_memory(const struct process *process);

/* Around its first task, with one user and no parent. NULL if there are too many, or no memory. */
struct process *process_create(struct task *first);
void process_add_task(struct process *process, struct task *task);
void process_set_parent(struct process *process, struct process *parent);

/* Takes a zombie out of the tree. */
void process_reap(struct process *process);
void process_release(struct process *process);

/* Tells the trace; `message` needs only what is particular to the change. */
void process_announce(const struct process *process, struct process_message message);
