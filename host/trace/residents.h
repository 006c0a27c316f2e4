/* Which threads lived in each address space, and so whose stack a mapping there is. */
#pragma once

#include "host/trace/trace.h"

struct resident {
    u32 thread;
    u64 since, until; /* 0 where unknown, or if it never left */
    u64 stack_pointer;
};

struct residents {
    struct map of_space; /* resident_list, from the earliest */
    struct map cursors;  /* by space and stack: how many residents it cannot belong to any more */
};

struct residents residents_of(const struct trace *trace);

/* When the last one left; 0 if one never did. */
u64 residents_left_at(const struct residents *residents, const struct space *space);

/*
 * A stack is used again by later threads, and its creator fills it in before the first starts. So
 * this is the earliest that has not left by `time`, which must not go backwards; or NULL.
 */
const struct resident *residents_stack_owner(struct residents *residents, const struct space *space,
                                             const struct mapping *stack, u64 time);

void residents_release(struct residents *residents);
