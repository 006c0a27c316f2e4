/*
 * Which of the program's objects held an address at a moment of the run. Give it the samples in
 * order of time: it knows only the heap blocks that are alive.
 */
#pragma once

#include "host/trace/allocation_sites.h"
#include "host/trace/samples.h"

enum data_kind {
    DATA_HEAP,
    DATA_MMAP,
    DATA_GLOBAL,
    DATA_STACK,
};

/* The trace owns it. An address that is used again belongs to a new one. */
struct data_object {
    enum data_kind kind;
    const char *name;
    const char *file; /* that it lies in or maps; or NULL */
    u64 start, size;
    u64 born, died;                       /* 0 where unknown, or if it never was freed */
    u32 thread;                           /* that made it, or whose stack it is; or 0 */
    const struct allocation_stack *stack; /* or NULL */
};

struct lifetimes;

NEVER_NULL struct lifetimes *lifetimes_new(struct trace *trace);

/* Passes over any sample but a probe's. */
void lifetimes_take(struct lifetimes *lifetimes, const struct trace_sample *sample);

/* NULL where nothing was mapped. */
const struct data_object *lifetimes_find(struct lifetimes *lifetimes, u64 address, u64 time);

/* How many heap blocks it was told of. */
u64 lifetimes_block_count(const struct lifetimes *lifetimes);

void lifetimes_free(struct lifetimes *lifetimes);

const char *data_kind_name(enum data_kind kind);
