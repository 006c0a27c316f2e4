/* A way of capturing: timed samples, counters, PT, IBS. capture.c lists them and calls them. */
#pragma once

#include "core/sched/thread.h"

#define MESSAGES_A_FACILITY 8

/*
 * Any hook may be NULL. One that is given a CPU runs on that CPU. A facility that the job does not
 * use sees only configure(), prepare() and release().
 */
struct facility {
    /* On the service CPU, with the job or a fetched file, for the messages that it numbers. */
    enum message_type first_message;
    bool has_one_message; /* and not MESSAGES_A_FACILITY */
    const struct failure *(*configure)(const struct frame *frame);

    /* From here to cpu_stop() under the kernel lock. It sets `is_used` if the job uses it. */
    const struct failure *(*prepare)(bool *is_used);
    const struct failure *(*cpu_start)(struct cpu *cpu); /* one at a time; the gate is shut */
    const struct failure *(*thread_begins)(struct thread *thread); /* in the one that made it */
    void (*thread_arrives)(struct cpu *cpu, struct thread *thread);
    void (*thread_leaves)(struct cpu *cpu, struct thread *thread); /* for good if THREAD_DEAD */
    void (*thread_ends)(struct thread *thread); /* to free its state; also after cpu_stop() */

    /* In the thread that did it. A space is not always loaded then. */
    const struct failure *(*space_forked)(struct space *copy, const struct space *original);
    const struct failure *(*code_changed)(struct space *space, u64 start, u64 end);
    void (*space_changed)(struct cpu *cpu, struct thread *thread); /* by its exec or exit */
    void (*space_ends)(struct space *space); /* to free its state; also after cpu_stop() */

    /* Capture comes on or goes off, for the last time ahead of cpu_stop(). A hold is neither. */
    void (*switched)(bool on);

    void (*cpu_stop)(struct cpu *cpu); /* also after a failure; the gate is shut */
    void (*stop)(void);                /* after every cpu_stop() */

    /* The program, --delay and holds open and shut the gate. With or without the lock. */
    void (*gate)(struct cpu *cpu, bool open);

    /* During a hold, without the lock: whether the program has to wait still longer. */
    bool (*must_hold)(struct cpu *cpu);

    /* In the service loop, without the lock. */
    bool (*drain)(void);  /* may call link_send() once; true if it did */
    void (*poll)(void);   /* in each round while the program runs, even if the link is full */
    void (*dump)(void);   /* the user's SIGUSR1 */
    void (*finish)(void); /* after the last drain: the totals */

    /* Frees all that it made, however far the job got. No NMI can reach it any more. */
    void (*release)(void);
};

extern const struct facility branches_facility, counters_facility, cpu_control_facility,
    disturbance_facility, energy_facility, ibs_facility, off_cpu_facility, probe_facility,
    pt_facility, region_facility, software_facility, stopwatch_facility, ticker_facility;

/* For a message in a facility's range that it cannot read. */
const struct failure *facility_refuse_message(const struct frame *frame);
