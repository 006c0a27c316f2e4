/*
 * The address spaces of a run, at every moment. Each holds only the mappings that were made in it;
 * for the rest, a copy asks its original as that was at the fork. Facts may come in any order.
 */
#pragma once

#include "host/trace/mappings.h"

struct space {
    u64 id;
    struct mappings own;
    struct space *original; /* or NULL */
    u64 born;               /* as a copy */
    struct space *root;     /* the one that an exec made: itself, unless it is a copy */

    /* The nearest original that had a mapping of its own to pass on, and when it did; or NULL. */
    const struct space *elder;
    u64 inherited_at;

    u32 process;                      /* the first that was seen in it, or 0 */
    const char *name;                 /* of the program that an exec put in it, or NULL */
    const struct mapping *executable; /* its earliest code that is not the dynamic loader */

    /* Differs from any other space's, and changes whenever an answer about this one may. */
    u64 revision;

    u64 first_mapped, last_copied;
    struct space *first_copy, *next_copy;
};

/* A zeroed one is empty. */
struct spaces {
    ARRAY(struct space *) all;
    ARRAY(const struct mapping *) mappings; /* of them all, in order of arrival */
    struct map by_id;
    u64 revisions;
    u64 late_changes; /* how often a space's past changed after it was copied */
};

/* Finds or makes it. */
NEVER_NULL struct space *spaces_get(struct spaces *spaces, u64 id);

/* False, with nothing done, unless the original is the older one and the copy has no other. */
bool spaces_copy(struct spaces *spaces, u64 copy, u64 original, u64 time);

/* Into `mapping->space`. Returns what is kept. */
NEVER_NULL const struct mapping *spaces_map(struct spaces *spaces, const struct mapping *mapping);

/*
 * What `address` held at `time`, or NULL; a NULL space holds nothing. `holds`, if given, gets the
 * times with this answer.
 */
const struct mapping *space_find(const struct space *space, u64 address, u64 time,
                                 struct time_span *holds);

void spaces_release(struct spaces *spaces);
