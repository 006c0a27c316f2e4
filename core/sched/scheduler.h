/*
 * Puts threads on CPUs. A thread keeps its CPU until it blocks, and is preempted only while
 * another has no CPU at all. Everything here but the idle entries needs the kernel lock.
 */
#pragma once

#include "core/sched/thread.h"

/* Before the first thread starts. Each is called on that CPU, while the thread is its own. */
typedef void switch_watcher(struct cpu *cpu, struct thread *thread);
void sched_watch_switches(switch_watcher *arrives, switch_watcher *leaves);

/* For one job: sees each thread that is started or woken, where that is done. */
typedef void wake_watcher(struct thread *thread, enum wake_reason reason);
void sched_watch_wake_ups(wake_watcher *wakes);

/* Makes a new thread runnable. */
void sched_start(struct thread *thread);

/* On the way back to the program: runs timers, gives way if it is time, stops if the run ended. */
void sched_checkpoint(void);

void sched_yield(void);

/* Adds the caller's last turn to its process, which may be gone by the time that it exits. */
void sched_leave_process(void);
_Noreturn void sched_exit(void);

/* For the running thread. A sample sees the thread's frame with whichever space it then has. */
void sched_change_space(struct space *space);

/* The thread moves at once if its CPU is not in the set. */
void sched_set_affinity(struct thread *thread, const struct cpu_set *set);

/*
 * Sleeps on `waiters` (which may be NULL) until woken or until `deadline`. Other threads run
 * meanwhile. If the run ends, it returns only in sched_wind_down().
 */
enum wake_reason sched_wait(struct list *waiters, u64 deadline, bool interruptible);

/* The same for what the host has to do. In a deterministic job no other thread runs meanwhile. */
void sched_wait_for_host(struct list *waiters);

void sched_wake(struct thread *thread, enum wake_reason reason);
void sched_wake_all(struct list *waiters);

/* Brings the thread to a checkpoint soon, out of an interruptible wait if need be. */
void sched_interrupt(struct thread *thread);

/* In ticks of the job's clock. */
u64 sched_thread_time(const struct thread *thread);
u64 sched_process_time(const struct usage *process);
u64 sched_cpu_time(const struct cpu *cpu); /* of all threads there */
u64 sched_queued_time(void);               /* of all threads, while no CPU was free for them */

/* How long it may keep a CPU that another waits for. */
u64 sched_slice_ns(const struct thread *thread);

u64 sched_switch_count(void);

/*
 * The end of a run stops every thread where it is, so that nothing can keep the trace waiting. Once
 * that is sent, this wakes them all and lets them run again, to give back what they hold.
 */
void sched_wind_down(void);

/* True if no thread runs or could run. It then also frees the last that died. */
bool sched_has_wound_down(void);

/* From a CPU's own stack: runs threads until there is none for it. Returns its next timer. */
u64 sched_run_threads(void);
_Noreturn void sched_idle_loop(void);
