/* Where memory was asked for. Equal stacks and equal sites are kept once. */
#pragma once

#include "host/trace/stack.h"

/* The line of the program that called the allocator, or a container or wrapper that did. */
struct allocation_site {
    const struct place *place;
    const struct source_frame *frame; /* one of the place's */
    u64 allocations, bytes;           /* whether or not a sample fell in them */
};

struct allocation_stack {
    struct allocation_site *site;
    size_t depth;
    const struct place *places[]; /* leaf first */
};

/* Set `trace`, which owns what this gives. */
struct allocation_sites {
    struct trace *trace;
    struct map stacks, sites;
};

/* Counts one allocation. `stack` was taken where the allocator returns to. */
NEVER_NULL const struct allocation_stack *allocation_sites_add(struct allocation_sites *sites,
                                                               const struct stack *stack, u64 size);

void allocation_sites_release(struct allocation_sites *sites);
