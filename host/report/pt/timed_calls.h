/* The calls in a trace's PT, each from its entry to its end, callees and tail calls included. */
#pragma once

#include "host/report/pt/filter.h"

struct timed_call {
    u64 position, instructions; /* see struct replayed_thread */
    u64 time, ticks;
    const struct function *function;
    u32 thread;
};

struct timed_calls {
    ARRAY(struct timed_call) ranked; /* the slowest first */
    bool by_time;                    /* else by instructions */
    u64 partial;                     /* calls whose start or end the trace lacks */
    u64 gaps;
};

/*
 * Of the filter's functions, or of all; and of those that it accepts as they begin. Keeps the
 * `most` slowest. free(calls.ranked.items) releases them.
 */
struct timed_calls timed_calls_of(struct trace *trace, const struct filter *filter, size_t most);

/* Why time cannot rank this trace's calls; NULL if it can. */
const char *why_not_by_time(const struct trace *trace);

/* Some calls, for another replay to find again. free(picks.items) releases them. */
struct pick {
    u64 position;
    u64 reach; /* the furthest end of this one and those before it */
    const struct timed_call *call;
};

struct picks {
    struct pick *items;
    size_t count;
};

struct picks picks_of(const struct timed_call *calls, size_t count);

/* The innermost that the activation is, or is a part of; given `inner`, the next. Or NULL. */
const struct pick *pick_around(const struct picks *picks, const struct activation *activation,
                               const struct pick *inner);
