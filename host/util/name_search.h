/*
 * Which functions a user means by a word. A function of exactly that name is meant alone, so
 * "operator*" and "[unknown]" are no patterns where they exist. Otherwise the word is a glob, a
 * name as a report shortens it, or "foo" where the compiler left only "foo.isra.0".
 */
#pragma once

#include "host/util/pool.h"
#include "host/util/suggest.h"

#define MOST_NAMES_SUGGESTED 4

enum name_fit {
    FIT_NONE,
    FIT_LOOSE,
    FIT_EXACT,
};

/* Set `typed`, offer every name that there is, and then ask. */
struct name_search {
    const char *typed;
    enum name_fit best;

    struct suggestion nearest;
    const char *nearest_name;
    const char *holders[MOST_NAMES_SUGGESTED]; /* names that the word is a part of */
    struct pool pool;
};

/* Also if it is the very same. */
bool name_is_copy_of(const char *typed, const char *name);

enum name_fit name_fit(const char *typed, const char *name);

/* `name` need not last. */
void name_search_offer(struct name_search *search, const char *name);

bool name_search_takes(const struct name_search *search, const char *name);

/* Where nothing fits: "; did you mean this or that?", or "". It lasts as long as the search. */
NEVER_NULL const char *name_search_hint(struct name_search *search);

void name_search_release(struct name_search *search);
