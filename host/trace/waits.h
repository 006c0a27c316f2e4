/* The samples of `record --off-cpu`: each is one absence of a thread from the CPUs. */
#pragma once

#include "host/trace/samples.h"

/* It is blocked from `start`, and from `runnable` on lacks only a CPU. In ns of the run. */
struct wait {
    const struct trace_sample *sample;
    u64 start, runnable, end;
    enum wait_reason reason;
    enum wait_ending ending;
    u64 object, owner; /* see enum wait_value */
    u32 waker;         /* or 0 */
    bool is_cut;       /* else it came back at `end`, to the sample's CPU */
};

/* The first event of that kind, or NULL. */
const struct trace_event *trace_event_of_kind(const struct trace *trace, enum event_kind kind);

static inline bool trace_has_waits(const struct trace *trace)
{
    return trace_event_of_kind(trace, EVENT_OFF_CPU) != NULL;
}

/* False for a sample of another event, or a malformed one. */
bool wait_of_sample(const struct trace *trace, const struct trace_sample *sample,
                    struct wait *wait);

/* Keeps what lies between two times. False if nothing does. */
bool wait_clip(struct wait *wait, u64 from, u64 until);

/* A part of the wait as a sample of its own, at the middle of that part. */
struct trace_sample wait_part(const struct trace *trace, const struct wait *wait, u64 from,
                              u64 until);

/* Why it blocked, in a word or two. Equal words are equal pointers. */
const char *wait_reason_word(const struct wait *wait);

/* Those that callers have to tell apart. */
extern const char reason_cpu[], reason_lock[], reason_condition[];
