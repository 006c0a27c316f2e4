/* Plays a trace's PT back thread by thread, with each thread's call stack. */
#pragma once

#include "host/trace/pt/breaks.h"
#include "host/trace/pt/sites.h"
#include "host/trace/pt/steps.h"

/* A function that is running, or waiting for one that it called. */
struct activation {
    const struct function *function;
    u64 entered_at, since; /* an address and a time */
    u64 left_at;           /* its last instruction so far; 0 if it has run none */
    u64 position;          /* the thread's, as it was entered */
    bool is_call;          /* false if the trace only found it running */
    bool is_replaced;      /* as it is left: another goes on in its place, as in a tail call */
    u32 tag;               /* the visitor's */

    /* call_stack.c's own. */
    const struct function *other_part; /* the one that jumped here, or its own cold part */
    u64 resumes_at, setjmp_at;
    u64 after_retpoline; /* while it makes a call through an inlined one: where that returns to */
    u16 cpu;             /* on which it began */
    bool is_interrupt, is_ending_signal, is_unwound, is_in_retpoline;
};

/* After an exec it is another one, with the same id. */
struct replayed_thread {
    u32 id;    /* 0 for an idle CPU */
    u32 index; /* among the replay's threads */
    const struct space *space;
    const struct code_image *image; /* of its last slice */
    u16 cpu;
    u64 time;
    u64 position; /* counts instructions, in a range of its own; the same in every replay */
    ARRAY(struct activation) stack; /* from the root; never empty while instructions run */
    bool is_whole;                  /* traced from its start, with no gap */
    u64 tag;                        /* the visitor's */
    size_t announced;               /* how much of the stack the visitor has seen entered */

    /* How the last step ended. */
    u64 last;
    u8 last_size; /* 0 if that is unknown */
    enum step_kind exit;
    u64 interrupted_at; /* in ring 3, if it has not run there since; else NOWHERE */
};

#define NOWHERE UINT64_MAX

static inline struct activation *thread_top(const struct replayed_thread *thread)
{
    return &thread->stack.items[thread->stack.count - 1];
}

struct replay;

/* Each function is optional, and is about `replay->thread`. */
struct replay_visitor {
    void (*enter)(struct replay *replay); /* the activation is on top of the stack */
    void (*leave)(struct replay *replay,
                  bool is_seen); /* likewise; not seen if the trace broke off */
    void (*run)(struct replay *replay, u64 first, u64 count); /* all in one function */
    void (*spend)(struct replay *replay, u64 ticks); /* in the top one, or untraced below it */

    /* A taken branch, or one of the kinds without instructions. An unknown address is 0. */
    void (*branch)(struct replay *replay, enum step_kind kind, u64 from, u64 to);
    void (*gap)(struct replay *replay, const char *why);
    void (*crash)(struct replay *replay, u64 address); /* at the instruction that faulted */
    void (*before_waiting)(struct replay *replay);     /* for a file to grow */

    /* At any time before the end, and about no `replay->thread`. Far cheaper than every branch. */
    void (*tally)(struct replay *replay, const struct block_tally *block);

    /* Without it, `run` and `branch` see nothing of the path within a function. */
    bool wants_every_branch;

    bool is_quiet;            /* an earlier replay has warned of the gaps */
    struct pt_breaks *breaks; /* if set, they go here at the end, with no warning */

    /* Shorter calls are neither entered nor left; so the others are entered late, in order. */
    u64 shortest_call_ns;
};

struct replay {
    const struct replay_visitor *visitor;
    void *context;
    struct sites *sites;
    struct replayed_thread *thread;

    struct map thread_by_owner;
    ARRAY(struct replayed_thread *) threads;
    struct pt_breaks breaks;
};

/* The address behind the thread's last instruction. */
static inline u64 replay_after_last(const struct replay *replay)
{
    const struct replayed_thread *thread = replay->thread;

    return thread->last_size ? thread->last + thread->last_size
                             : site_end(site_at(replay->sites, thread->last));
}

/* Returns how many gaps there were. It warns of them, and of packets that could not be followed. */
u64 pt_replay(struct trace *trace, const struct replay_visitor *visitor, void *context);

/* Calls `visit` for each instruction of a run, for a visitor that wants every branch. */
void replay_each_instruction(struct replay *replay, u64 first, u64 count,
                             void (*visit)(struct replay *replay, struct site *site));
