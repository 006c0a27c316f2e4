/* The branch records of a sample, as places. */
#pragma once

#include "host/trace/samples.h"

/* A place is NULL outside executable memory. */
struct named_branch {
    struct branch raw;
    const struct place *from, *to;
};

/* Samples carry records, and were not just given stacks by them. */
static inline bool trace_has_branches(const struct trace *trace)
{
    return trace->branch_setup.filter && !(trace->branch_setup.filter & BRANCHES_AS_STACK);
}

/* Of the sample's branch that is `age` older than its newest. */
struct named_branch trace_branch(struct trace *trace, const struct trace_sample *sample,
                                 size_t age);
