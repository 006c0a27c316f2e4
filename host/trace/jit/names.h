/*
 * Which piece of generated code lay at an address, at every moment. A runtime tells of code when it
 * likes: before it runs, a buffer later, or at exit.
 */
#pragma once

#include "host/trace/object.h"
#include "host/trace/spaces.h"
#include "lib/wire/jit.h"

struct trace;

struct jit_code {
    u64 start, size;
    u64 number;         /* in order of arrival, from 0 */
    u64 earliest, time; /* it was put there between these */
    const char *name;   /* safe to print */

    /* From a jitdump. */
    struct bytes bytes;
    struct bytes lines; /* the entries of its debug record */
    u64 lines_origin;   /* the address that they give its first byte */
    bool is_from_v8;

    struct object *object; /* see jit_object() */
};

typedef ARRAY(struct jit_code *) jit_code_list;

/* A zeroed one is empty. */
struct jit_names {
    u64 count;
    jit_code_list all;
    u64 unread_lines, unread_bytes; /* of perf maps, and of jitdumps */

    struct map spaces, doubts;

    /* See java.c. */
    size_t objects_seen;
    bool has_jvm;
};

void jit_names_add(struct trace *trace, const struct space *space, enum jit_format format,
                   const struct jit_code *code);

/*
 * NULL if no runtime has named the address. Where the times allow several names, the code is called
 * "ONE or OTHER". `holds` is narrowed to the times with this answer.
 */
struct jit_code *jit_code_at(struct trace *trace, const struct space *space, u64 address, u64 time,
                             struct time_span *holds);

/* What jitdumps have said of this space itself, in order of arrival; NULL for nothing. */
const jit_code_list *jit_dumped_in(const struct trace *trace, const struct space *space);

/* An object that is just this code: one function, at its real address. */
NEVER_NULL struct object *jit_object(struct trace *trace, struct jit_code *code);

void jit_names_release(struct jit_names *names);
