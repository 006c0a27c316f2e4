/* What happened to processes and threads, as perf has to be told it: by process, not by space. */
#pragma once

#include "host/trace/trace.h"

enum change_kind {
    CHANGE_START,
    CHANGE_NAME,
    CHANGE_EXEC, /* with a name */
    CHANGE_MAPPING,
    CHANGE_END,
};

struct process_change {
    u64 time, order;
    enum change_kind kind;
    u32 process, thread;
    u32 parent; /* of a start or an end: the process itself, for any thread but its first */
    const char *name;
    const struct mapping *mapping;
};

typedef ARRAY(struct process_change) process_changes;

/* A piece of generated code, as a mapping of its own. */
struct mapping mapping_of_jit_object(struct object *object);

/* In order of time. The caller frees the items. */
process_changes list_process_changes(struct trace *trace);
