/* `report --waits`: what the threads waited for, longest first. All times are ns. */
#pragma once

#include "host/report/screen.h"
#include "host/report/waits/stories.h"

/* Threads of one name that waited at one stack, or that ended waits in one way. */
struct party {
    u64 time, count;
    const char *name; /* NULL if no thread did it */
    ARRAY(u32) threads;
    const struct kept_stack *stack; /* or NULL */
    enum wait_ending ending;        /* of a waker, as is the next */
    bool is_holder;
};

typedef ARRAY(struct party *) party_list;

/* All the waits for one lock, or for a CPU; else all those of one reason at one stack. */
struct wait_row {
    u64 time, count, longest;
    u64 unfinished;
    const char *reason;
    const char *title;              /* see struct story */
    const struct data_object *data; /* the first wait's */
    const char *program;
    party_list waiters, wakers; /* longest first */
    size_t order;               /* of its first wait */
};

/* Over the whole run, whatever the filter. */
struct thread_life {
    const struct trace_thread *thread;
    bool is_known; /* the kernel's books arrived, and with them the first three of these */
    u64 life, on_cpu, off_cpu;
    u64 blocked, runnable; /* by the samples that arrived */
};

struct wait_ranking {
    struct trace *trace;
    ARRAY(struct wait_row *) rows;
    u64 time;                          /* of all rows */
    ARRAY(struct thread_life) threads; /* those that the filter names, in order of birth */
    u64 time_lost;                     /* in waits whose samples did not arrive */
};

struct wait_ranking ranking_make(struct trace *trace, const struct filter *filter);
void ranking_release(struct wait_ranking *ranking);

struct ranking_limits {
    double least_percent;
    u64 most_rows; /* 0 for all */
};

/* How many rows lie within the limits. */
size_t ranking_rows_shown(const struct wait_ranking *ranking, struct ranking_limits limits);

void ranking_print(const struct screen *screen, const struct wait_ranking *ranking,
                   struct ranking_limits limits);
void ranking_print_json(FILE *out, const struct wait_ranking *ranking,
                        struct ranking_limits limits);
