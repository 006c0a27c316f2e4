/* A profile seen as a table, from its callers, or from one function. */
#pragma once

#include "host/report/profile.h"

struct row {
    u32 group; /* a label, or ROOT_LABEL */
    u32 label;
    struct cost self;
    struct cost total; /* a recursive function counts once a stack */
    u64 calls, self_ns;
    double ipc; /* of its own code; 0 if unknown */
};

typedef ARRAY(struct row) row_list;

/* In the order in which a walk of the tree, which has the profile's labels, first meets them. */
row_list rows_of(const struct profile *profile, const struct tree *tree);

/* Heaviest first. */
void rows_sort(row_list *rows, const struct profile *profile, bool by_total);

struct tree_shape {
    const struct name_search *focus; /* or NULL */
    bool folds_recursion;
};

/*
 * Each gives a settled tree, heaviest first, with the profile's labels. Without a focus, that of
 * callees starts at the stacks' roots and that of callers at their leaves. With one, both start
 * at it and hold the stacks that it is in. `shape` may be NULL.
 */
struct tree tree_of_callees(const struct profile *profile, const struct tree_shape *shape);
struct tree tree_of_callers(const struct profile *profile, const struct tree_shape *shape);
