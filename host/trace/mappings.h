/* What was mapped in one address space, at every moment. Mappings may be added in any order. */
#pragma once

#include "host/util/map.h"
#include "host/util/memory.h"
#include "lib/wire/trace.h"

struct mapping {
    u32 id; /* its place in `all` */
    u32 thread;
    struct space *space; /* in which it was made */
    u64 time;
    u64 start, size, offset;
    enum mapping_kind kind;
    u8 access;
    struct object *object; /* never NULL: memory with no file has a stand-in such as "[anon]" */
};

/* A zeroed one is empty. */
struct mappings {
    ARRAY(struct mapping *) all; /* in order of arrival */
    struct map blocks;
    u64 block_sizes; /* bit n: some block is 2^n bytes long */
};

struct time_span {
    u64 first, last;
};

/* Returns what is kept. */
NEVER_NULL const struct mapping *mappings_add(struct mappings *mappings,
                                              const struct mapping *mapping);

/*
 * The last mapping or unmapping of `address` by `time`, or NULL. `holds`, if given, gets the times
 * with this answer.
 */
const struct mapping *mappings_find(const struct mappings *mappings, u64 address, u64 time,
                                    struct time_span *holds);

void mappings_release(struct mappings *mappings);
