/* Weighted stacks, filtered, labelled and merged: what every report and most exports start from. */
#pragma once

#include "host/report/filter.h"
#include "host/report/tree.h"
#include "host/trace/accounts.h"

/* What tells one frame from another. */
enum code_key {
    KEY_FUNCTION,
    KEY_LINE,
    KEY_SOURCE_FILE,
    KEY_OBJECT,
    KEY_ADDRESS,
    KEY_NONE, /* groups alone */
};

/* With any of these, the root's children are groups, and the stacks lie below them. */
enum {
    GROUP_BY_THREAD = 1 << 0,
    GROUP_BY_THREAD_NAME = 1 << 1,
    GROUP_BY_CPU = 1 << 2,
    GROUP_BY_PROCESS = 1 << 3,
    GROUP_BY_PROGRAM = 1 << 4,
};

enum inlining {
    INLINED_SHOWN,   /* in stacks; their own cost goes to the real function, as in perf */
    INLINED_CHARGED, /* like any function */
    INLINED_HIDDEN,
};

struct profile_options {
    struct filter filter;
    enum code_key key;
    unsigned grouping;
    enum inlining inlining;
};

struct label {
    const char *name;
    const char *detail; /* the object; for a line, its function; else "" */
    bool is_kernel, is_inlined, is_group;
    const struct place *place; /* the first seen under this label, or NULL */

    /* Of a group's first sample. */
    u32 process;
    const char *program;
};

struct profile {
    struct trace *trace;
    const struct profile_options *options;
    unsigned grouping; /* the options', as it applies to this trace */
    struct tree tree;
    ARRAY(struct label) labels;
    u32 *ranks;                /* each label's place in the alphabet, once settled */
    struct stack_tally stacks; /* before the filter */
    u64 gaps;                  /* in a path: it has no count of what was lost */
    bool lacks_callers;        /* the source has only leaves to give for this key or filter */
    bool is_folded;            /* its recursion was, before it got here */
    bool skips_some;           /* of what the filter rejects, so that `stacks` counts too few */
    bool joins_midway;         /* stacks lack the callers from before --time */
    struct map calls, self_ns; /* by group's label (or 0) and label */

    /* Optional: sees where each accepted sample went. */
    void (*on_add)(void *context, const struct trace_sample *sample, u32 node, struct cost cost);
    void *on_add_context;
    u32 time_slots; /* it tells so many equal parts of the run apart: merge only within one */

    struct profile_memo *memo;
};

/* For a flame graph: where a job ran several programs and no grouping is chosen, they are roots. */
struct profile_options options_with_programs_as_roots(const struct trace *trace,
                                                      const struct profile_options *options);

/* Both arguments must outlive it. */
NEVER_NULL struct profile *profile_new(struct trace *trace, const struct profile_options *options);
void profile_free(struct profile *profile);

/* Adds `count` samples like this one, each weighing its period. The addresses are not read. */
void profile_add(struct profile *profile, const struct trace_sample *sample, u64 count);

/* Which of `time_slots` a TSC value lies in. */
u32 profile_time_slot(const struct profile *profile, u64 time);

/* For a source that sees every call: the leaf's function was entered `count` times. */
void profile_add_calls(struct profile *profile, const struct trace_sample *sample, u64 count);

/* Likewise: so much time passed in that function itself. */
void profile_add_time(struct profile *profile, const struct trace_sample *sample, u64 ns);

/* Finds or adds a label with this name, detail and flags. Equal strings must be equal pointers. */
u32 profile_label(struct profile *profile, const struct label *label);

/* For a view that is nothing without them: fails with a message if it `lacks_callers`. */
void profile_require_callers(const struct profile *profile);

/* Makes the tree ready to walk, with children in the order of the alphabet. */
void profile_settle(struct profile *profile);

/* How many of a path's labels are left once its inlined leaves are charged to their function. */
size_t profile_charged_depth(const struct profile *profile, const u32 *labels, size_t depth);
