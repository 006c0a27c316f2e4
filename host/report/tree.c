#include "host/report/tree.h"

#include "host/util/log.h"
#include "host/util/sort.h"

#define FIRST_INDEX_SIZE 256

struct sibling_order {
    const struct node *nodes;
    const u32 *ranks;
    bool by_weight;
};

struct tree tree_new(void)
{
    struct tree tree = {.index = xcalloc(FIRST_INDEX_SIZE, sizeof(u32)),
                        .index_size = FIRST_INDEX_SIZE};

    (void)array_push(&tree.nodes);
    return tree;
}

void tree_release(struct tree *tree)
{
    free(tree->nodes.items);
    free(tree->index);
    free(tree->folded.entries);
}

static u32 *index_slot(const struct tree *tree, u32 parent, u32 label)
{
    for (u64 place = mix_bits((u64)parent << 32 | label);; place++) {
        u32 *slot = &tree->index[place & (tree->index_size - 1)];
        const struct node *node = &tree->nodes.items[*slot];

        if (!*slot || (node->parent == parent && node->label == label))
            return slot;
    }
}

static void grow_index(struct tree *tree)
{
    free(tree->index);
    tree->index_size *= 2;
    tree->index = xcalloc(tree->index_size, sizeof(u32));
    for (u32 id = 1; id < tree->nodes.count; id++) {
        const struct node *node = &tree->nodes.items[id];

        if (node->parent + 1 != id)
            *index_slot(tree, node->parent, node->label) = id;
    }
}

static u32 add_node(struct tree *tree, u32 parent, u32 label)
{
    if (tree->nodes.count == UINT32_MAX)
        fail("the trace has too many distinct stacks; choose a part of it with --time or --thread");
    *array_push(&tree->nodes) = (struct node){.parent = parent, .label = label};
    return (u32)tree->nodes.count - 1;
}

/* The new part of a stack is added as one run of nodes, so most children follow their parent. */
u32 tree_child(struct tree *tree, u32 parent, u32 label)
{
    u32 next = parent + 1;

    if (next == tree->nodes.count)
        return add_node(tree, parent, label);
    if (tree->nodes.items[next].parent == parent && tree->nodes.items[next].label == label)
        return next;
    if (tree->indexed > tree->index_size / 2)
        grow_index(tree);

    u32 *slot = index_slot(tree, parent, label);
    if (!*slot) {
        *slot = add_node(tree, parent, label);
        tree->indexed++;
    }
    return *slot;
}

static void sum_and_link(struct tree *tree)
{
    struct node *nodes = tree->nodes.items;

    for (size_t id = 0; id < tree->nodes.count; id++) {
        nodes[id].total = nodes[id].self;
        nodes[id].first_child = 0;
    }
    for (u32 id = (u32)tree->nodes.count - 1; id != ROOT_NODE; id--) {
        struct node *parent = &nodes[nodes[id].parent];

        cost_add(&parent->total, nodes[id].total);
        nodes[id].next_sibling = parent->first_child;
        parent->first_child = id;
    }
}

static int compare_siblings(const void *first, const void *second, void *context)
{
    const struct sibling_order *order = context;
    const struct node *one = &order->nodes[*(const u32 *)first];
    const struct node *other = &order->nodes[*(const u32 *)second];

    if (order->by_weight && one->total.weight != other->total.weight)
        return order_of(other->total.weight, one->total.weight);
    return order_of(order->ranks[one->label], order->ranks[other->label]);
}

void tree_settle(struct tree *tree, const u32 *ranks, bool by_weight)
{
    struct node *nodes = tree->nodes.items;
    struct sibling_order order = {nodes, ranks, by_weight};
    ARRAY(u32) children = {0};

    sum_and_link(tree);
    for (size_t id = 0; id < tree->nodes.count; id++) {
        children.count = 0;
        for (u32 child = nodes[id].first_child; child; child = nodes[child].next_sibling)
            *array_push(&children) = child;
        if (children.count < 2)
            continue;
        qsort_r(children.items, children.count, sizeof(u32), compare_siblings, &order);

        u32 *link = &nodes[id].first_child;
        for (size_t i = 0; i < children.count; link = &nodes[children.items[i++]].next_sibling)
            *link = children.items[i];
        *link = 0;
    }
    free(children.items);
}

void tree_walk(const struct tree *tree, const struct tree_visitor *visitor, void *context)
{
    const struct node *nodes = tree->nodes.items;
    ARRAY(u32) path = {0};

    for (u32 id = nodes[ROOT_NODE].first_child; id;) {
        *array_push(&path) = nodes[id].label;

        bool entered =
            visitor->enter(context, &(struct tree_step){&nodes[id], path.items, path.count});
        if (entered && nodes[id].first_child) {
            id = nodes[id].first_child;
            continue;
        }
        for (; id != ROOT_NODE; id = nodes[id].parent, entered = true) {
            if (entered && visitor->leave)
                visitor->leave(context, &(struct tree_step){&nodes[id], path.items, path.count});
            path.count--;
            if (nodes[id].next_sibling)
                break;
        }
        id = nodes[id].next_sibling;
    }
    free(path.items);
}
