/*
 * What a trace can be profiled by: each sampled event, and each facility that rebuilds stacks in
 * another way. The reports, flame graphs and pprof export work from any of them.
 */
#pragma once

#include "host/report/profile.h"

struct figures;

struct source {
    const char *name;  /* what --event matches */
    const char *title; /* with the rate, and with "(modelled)" where that is so */
    const char *unit;  /* what a count counts, in the plural: "samples" */
    bool is_modelled;
    bool weighs_time; /* weights are ns; else counts of `name` */
    bool is_uneven;   /* one sample may outweigh all others, so a count says little */
    const struct trace_event *event; /* or NULL */
    u64 parts;                       /* a bit for each event, if it only adds up others */

    /* Calls profile_add() for each of its stacks. */
    void (*feed)(const struct source *source, struct profile *profile);

    /* For one that knows more of each instruction than its stacks' leaves: annotate/figures.h. */
    void (*gather)(struct figures *figures);
};

static inline bool source_is_sampled(const struct source *source)
{
    return source->event || source->weighs_time;
}

typedef ARRAY(struct source) source_list;

/*
 * Those that the filter names, or all. Fails with a suggestion if it names one that is not there.
 */
source_list sources_of(struct trace *trace, const struct filter *filter);

/* For an output that shows only one: the first with anything in it. Says so if there are more. */
struct source source_choose(struct trace *trace, const struct filter *filter);

/* Fed and settled. */
NEVER_NULL struct profile *source_profile(const struct source *source, struct trace *trace,
                                          const struct profile_options *options);

/* A bit for each event among the chosen sources. */
u64 chosen_events(struct trace *trace, const struct filter *filter);
