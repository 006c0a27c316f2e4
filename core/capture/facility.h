/* A way of capturing: timed samples, counters, PT, IBS. capture.c lists them and calls them. */
#pragma once

#include "core/sched/thread.h"

/*
 * Any hook may be NULL. One that is given a CPU runs on that CPU. A facility that the job does not
 * use sees only configure() and prepare(). To refuse the job, call run_refuse().
 */
struct facility {
    /* On the service CPU, with the job or a fetched file. True if the frame was this facility's. */
    bool (*configure)(const struct frame *frame);

    /* From here to cpu_stop() under the kernel lock. True if the job uses this facility. */
    bool (*prepare)(void);
    void (*cpu_start)(struct cpu *cpu); /* one CPU at a time; the gate is shut */
    void (*thread_arrives)(struct cpu *cpu, struct thread *thread);
    void (*thread_leaves)(struct cpu *cpu, struct thread *thread); /* for good if THREAD_DEAD */
    void (*code_changed)(u64 start, u64 end);                      /* in the thread that did it */
    void (*cpu_stop)(struct cpu *cpu); /* also after a refusal; the gate is shut */

    /* The program, --delay and holds open and shut the gate. With or without the lock. */
    void (*gate)(struct cpu *cpu, bool open);

    /* During a hold, without the lock: whether the program has to wait still longer. */
    bool (*must_hold)(struct cpu *cpu);

    /* In the service loop, without the lock. */
    bool (*drain)(void);  /* may call link_send() once; true if it did */
    void (*dump)(void);   /* the user's SIGUSR1 */
    void (*finish)(void); /* after the last drain: the totals */
};
