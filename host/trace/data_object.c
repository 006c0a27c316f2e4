#include "host/trace/data_object.h"

#include "host/trace/trace.h"

struct data_object *data_object_keep(struct trace *trace, struct data_object object)
{
    struct data_object *kept = pool_alloc(&trace->pool, sizeof(*kept));

    *kept = object;
    return kept;
}

const char *data_kind_name(enum data_kind kind)
{
    static const char *const names[] = {"heap", "mmap", "global", "stack"};

    return names[kind];
}
