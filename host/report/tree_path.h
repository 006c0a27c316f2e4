/* One stack on its way into a tree, with its recursion folded or not. */
#pragma once

#include "host/report/tree.h"

struct tree_path {
    ARRAY(struct path_step {
        u32 label;
        bool is_repeat; /* the label is higher up too */
        bool is_folded;
    })
    steps;
    bool *holds; /* for each label; NULL if nothing is folded */
};

struct tree_path tree_path_new(size_t label_count, bool folds);
void tree_path_release(struct tree_path *path);
void tree_path_clear(struct tree_path *path);

/*
 * Where it folds, a label that is there already takes the path back to it, but never over a label's
 * first step: "a b a b a b c" is "a b c", and "eval f eval g" stays. So no function loses a sample,
 * and each step is still called by the one before it.
 */
void tree_path_extend(struct tree_path *path, u32 label);

/* Returns the node at its end. */
u32 tree_add_path(struct tree *tree, const struct tree_path *path);
