/* The threads of a run: their names, and the process and address space that each was in. */
#pragma once

#include "host/trace/spaces.h"
#include "lib/wire/waits.h"

struct trace;

struct thread_name {
    u64 since;
    const char *text;
    bool is_exec;
};

/* How it is known that a thread was in a space, from the weakest sign. */
enum stay_sign {
    SIGN_MAPPED_THERE, /* in an exec, which may yet have failed */
    SIGN_SEEN_THERE,   /* it got there at some time before */
    SIGN_ARRIVED,      /* by its start or by an exec */
};

/* A thread's time in one address space. */
struct stay {
    u64 since; /* 0 for the space in which it started */
    struct space *space;
    u64 stack_pointer; /* its first there */
    enum stay_sign sign;
};

struct trace_thread {
    u32 id, process;
    u64 started, exited;             /* 0 where unknown */
    struct thread_time_message time; /* zeros without --off-cpu */
    ARRAY(struct thread_name) names;
    ARRAY(struct stay) stays; /* in order */
};

/* NULL if no message described it. */
const struct trace_thread *trace_thread(const struct trace *trace, u64 id);

/* The thread's name at `time`; UINT64_MAX gives its last. */
const char *trace_thread_name(const struct trace *trace, u64 thread, u64 time);

/* The last name that it had in the program which it was running at `time`. */
const char *trace_thread_title(const struct trace *trace, u64 thread, u64 time);

/* NULL where a lost message leaves that in doubt: addresses then have no names. */
const struct space *trace_space_of(const struct trace *trace, u64 thread, u64 time);

/* The id of its process; 0 if that is unknown. */
u32 trace_process_of(const struct trace *trace, u64 thread);

/* For a viewer that needs a process: a thread of an unknown one stands alone, with no mappings. */
static inline u32 trace_process_or_thread(const struct trace *trace, u32 thread)
{
    return trace_process_of(trace, thread) ?: thread;
}

/* For feed.c. Two are false if the message is malformed. */
bool threads_take(struct trace *trace, const struct thread_message *message);
bool threads_take_time(struct trace *trace, const struct thread_time_message *message);
void threads_note_mapping(struct trace *trace, const struct mapping *mapping);
void threads_release(struct trace *trace);
