/* Which samples a report is about. */
#pragma once

#include "host/trace/samples.h"
#include "host/util/name_search.h"

struct number_range {
    u64 first, last;
};

struct time_bound {
    bool given;
    bool is_share; /* of the run's length, in parts per million; else ns from its start */
    u64 value;
};

#define SHARE_OF_ALL 1000000

typedef ARRAY(const char *) name_list;
typedef ARRAY(struct name_search) search_list;

/* An empty list lets everything through, so a zeroed filter does. */
struct filter {
    name_list events;      /* applied when sources are chosen: see sources.h */
    name_list processes;   /* ids, or the names of programs */
    name_list threads;     /* ids or names */
    name_list files;       /* the leaf's object or source file, by name or by path */
    search_list functions; /* the leaf's, real or inlined */
    ARRAY(struct number_range) cpus;
    struct time_bound from, until;
};

/* Tells its functions from globs, by the trace's names. Call it before any pass over the trace. */
void filter_learn_functions(struct filter *filter, struct trace *trace);

/* Of those that fit nothing that it has learnt, with near names. */
void filter_warn_of_unknown_functions(struct filter *filter);

/* Whether it leaves out any samples of an event. */
bool filter_is_set(const struct filter *filter);

bool filter_accepts(const struct filter *filter, struct trace *trace,
                    const struct trace_sample *sample);

/* The part of the run that it takes, in ns, without `until` itself. */
struct time_window {
    u64 from, until;
};
struct time_window filter_window(const struct filter *filter, const struct trace *trace);

/* By its list of processes alone. */
bool filter_accepts_process(const struct filter *filter, const struct trace *trace, u64 thread,
                            u64 time);

/* "cycles" also matches "cycles:u" and "cycles/period=9/". */
bool event_name_matches(const char *name, const char *wanted);
