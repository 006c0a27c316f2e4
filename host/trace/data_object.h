/* A piece of the program's memory that has a name and a lifetime. */
#pragma once

#include "host/trace/allocation_sites.h"

enum data_kind {
    DATA_HEAP,
    DATA_MMAP,
    DATA_GLOBAL,
    DATA_STACK,
};

/* The trace owns it. An address that is used again belongs to a new one, as does a fork's copy. */
struct data_object {
    enum data_kind kind;
    const char *name;
    const char *file; /* that it lies in or maps; or NULL */
    u64 start, size;
    u64 born, died; /* 0 where unknown, or if it never was freed */
    u32 thread;     /* that made it, or whose stack it is; or 0 */
    const struct space *space;
    const struct allocation_stack *stack; /* or NULL */
    struct object *variable_of;           /* the file that defines it; or NULL */
    u64 variable;                         /* its address there */
};

/* A copy that the trace owns. */
NEVER_NULL struct data_object *data_object_keep(struct trace *trace, struct data_object object);

const char *data_kind_name(enum data_kind kind);
