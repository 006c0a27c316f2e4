/* Which member of which struct an access falls on. See docs/memory-profiling.md. */
#pragma once

#include "host/trace/data_object.h"
#include "host/trace/trace.h"

/* The trace owns it. There is one for each name and offset, so pointers can be compared. */
struct field {
    const char *name; /* the record's, a dot, and the path to the member; safe to print */
    u64 offset;       /* in the record */
};

/* Set `trace`. */
struct fields {
    struct trace *trace;
    struct map by_offset, by_name;
};

/* NULL where the debug information does not tell. `object` may be NULL. */
const struct field *fields_find(struct fields *fields, const struct data_object *object,
                                const struct place *instruction, u64 address);

void fields_release(struct fields *fields);

/* Looks up every sampled access and futex, so that the trace's files hold the types that it needs.
 */
void trace_load_fields(struct trace *trace);
