/* Stacks merged from the root: a call tree whose nodes are named by label numbers. */
#pragma once

#include "host/util/map.h"
#include "host/util/memory.h"

#define ROOT_NODE  0
#define ROOT_LABEL 0

struct cost {
    u64 count;  /* samples */
    u64 weight; /* the sum of their periods, which shares are taken of */
};

static inline void cost_add(struct cost *sum, struct cost cost)
{
    sum->count += cost.count;
    sum->weight += cost.weight;
}

/* A parent's number is lower than its children's. 0 ends a list of siblings. */
struct node {
    u32 parent, label;
    u32 first_child, next_sibling; /* these and `total` are set by tree_settle() */
    struct cost self, total;
};

struct tree {
    ARRAY(struct node) nodes;
    u32 *index; /* a hash table of the nodes that do not come right after their parent */
    size_t index_size, indexed;
    struct map folded; /* the nodes that stand for several levels of a recursion */
};

struct tree tree_new(void);
void tree_release(struct tree *tree);

/* Finds or adds a child. */
u32 tree_child(struct tree *tree, u32 parent, u32 label);

/*
 * Sums the totals and links the children: by `ranks`, which has a number for each label; and
 * before that heaviest first if `by_weight`. Call it again after adding more.
 */
void tree_settle(struct tree *tree, const u32 *ranks, bool by_weight);

struct tree_step {
    const struct node *node;
    const u32 *labels; /* from below the root down to this node */
    size_t depth;      /* how many */
};

struct tree_visitor {
    bool (*enter)(void *context,
                  const struct tree_step *step); /* false: neither descend nor leave */
    void (*leave)(void *context, const struct tree_step *step); /* optional */
};

/* Depth first over a settled tree, without the root. It does not recurse: trees can be deep. */
void tree_walk(const struct tree *tree, const struct tree_visitor *visitor, void *context);

static inline bool tree_is_folded_at(const struct tree *tree, const struct node *node)
{
    return map_get(&tree->folded, (u64)(node - tree->nodes.items), 0).number;
}

static inline struct cost tree_total(const struct tree *tree)
{
    return tree->nodes.items[ROOT_NODE].total;
}
