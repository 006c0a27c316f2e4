/*
 * Turns an interrupted frame into a record in a ring. It never faults, locks, allocates or waits.
 */
#pragma once

#include "core/capture/ring.h"
#include "core/sched/thread.h"
#include "lib/unwind/unwind.h"

struct record {
    u64 time, period;
    u32 thread;
    u16 depth;
    u8 event, end, kernel_depth, value_count;
    u16 branch_count;
    u64 words[]; /* the values, the branches, then the frames */
};

struct event_tally {
    u64 taken, filtered, lost;
};

/* A ring has one writer, so the NMI handler's recorder is not the one that traps use. */
struct recorder {
    struct ring ring;
    struct cpu *cpu;
    size_t watermark;   /* above it, the CPU is asked to hold */
    size_t roomy_below; /* while less is used, any record fits, and under the watermark */
    unwind_walk *walk;
    size_t max_depth, max_kernel_depth;
    struct event_tally tallies[MAX_EVENTS];
    struct python_recorder *python; /* NULL until the job runs Python */
    struct unwinder unwinder;

    /* NULL unless samples carry branches. It gives at most SAMPLE_MAX_BRANCHES. */
    size_t (*read_branches)(const struct cpu *cpu, struct branch *branches);
};

static inline struct branch *record_branches(const struct record *record)
{
    return (struct branch *)(record->words + record->value_count);
}

static inline u64 *record_frames(const struct record *record)
{
    return (u64 *)(record_branches(record) + record->branch_count);
}

static inline size_t record_size(const struct record *record)
{
    return (size_t)((const u8 *)(record_frames(record) + record->depth) - (const u8 *)record);
}

/* Set up as the job asks, on the CPU's own node. NULL if there is no memory. */
struct recorder *recorder_create(struct cpu *cpu);
void recorder_destroy(struct recorder *recorder);

/* The job's walk, with Python frames where the space has any. It is for a CPU's own thread. */
unwind_walk *recorder_walk_for(const struct space *space);

/* Records a sample with the stack at `frame`, or counts it as lost. */
void recorder_sample(struct recorder *recorder, const struct trap_frame *frame, u8 event,
                     u64 period);

/* The same with up to SAMPLE_MAX_VALUES raw values. */
void recorder_sample_values(struct recorder *recorder, const struct trap_frame *frame, u8 event,
                            u64 period, const u64 *values, size_t value_count);

/* The same for one occurrence whose callers nobody needs. It may leave them out. */
void recorder_sample_place(struct recorder *recorder, const struct trap_frame *frame, u8 event,
                           const u64 *values, size_t value_count);

/* What happened to a thread that is in the kernel or off its CPU. */
struct occurrence {
    u8 event;
    u64 time, period;
    const u64 *values;
    size_t value_count;
    bool is_at_entry; /* the thread has a new stack, and has not run yet */
};

/* Records it with the thread's user stack, or counts it as lost. It needs the kernel lock. */
void recorder_sample_thread(struct recorder *recorder, const struct thread *thread,
                            const struct occurrence *what);

/* Counts a sample that the job does not want. */
static inline void recorder_filter(struct recorder *recorder, u8 event)
{
    recorder->tallies[event].taken++;
    recorder->tallies[event].filtered++;
}

/* Counts one that could not be made. */
static inline void recorder_lose(struct recorder *recorder, u8 event)
{
    recorder->tallies[event].taken++;
    recorder->tallies[event].lost++;
}

/* Whether its stacks follow from a frame's registers, as those of branch records do not. */
bool recorder_unwinds(const struct recorder *recorder);

/* Up to `capacity` frames of the running thread's user stack, with none of an interpreter's. */
void recorder_walk_top(struct recorder *recorder, const struct trap_frame *frame, u64 *frames,
                       size_t capacity);

/* A stack on its own, for a stack dump or a crash. */
struct stack_report {
    u16 depth;
    u8 kernel_depth;
    u8 end; /* enum stack_end */
    u64 frames[SAMPLE_MAX_DEPTH];
};

/* By the best means, whatever the job asks of samples. `frame` is an NMI's, or the thread's own. */
void recorder_report_stack(struct recorder *recorder, const struct thread *thread,
                           const struct trap_frame *frame, struct stack_report *report);
