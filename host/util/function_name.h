/* Functions' names as text: what compilers add to them, and what a reader can do without. */
#pragma once

#include "host/util/pool.h"

#define ELISION "..."

/* Without the endings of a copy or a part: 3 for "foo.isra.0.cold". */
size_t name_length_without_copy(const char *name);

/* Up to the comma after the first of `names`. One between brackets is part of that name. */
size_t name_length_in_list(const char *names);

/*
 * With ELISION for each list of arguments that lies within `depth` others: at 0,
 * "std::vector<...>::push_back". A name whose brackets do not pair stays as it is.
 */
NEVER_NULL const char *name_elided(struct pool *pool, const char *name, unsigned depth);

/* The greatest depth at which it is short enough for a table; or else 0. */
unsigned name_depth_that_fits(struct pool *pool, const char *name);

/* name_elided() at that depth. */
NEVER_NULL const char *name_shortened(struct pool *pool, const char *name);

/* Shortens each of `names` in place, but only so far that those which differ still do. */
void names_shorten_apart(struct pool *pool, const char **const *names, size_t count);
