#include "host/report/views.h"

#include "host/report/tree_path.h"
#include "host/util/sort.h"

struct label_state {
    u32 row; /* from 1; good if that row is of the current group */
    u32 times_on_path;
};

struct tabulation {
    const struct profile *profile;
    row_list rows;
    u32 group;
    struct label_state *states;
};

struct row_order {
    const u32 *ranks;
    bool by_total;
};

struct rerooting {
    const struct profile *profile;
    bool *is_focus; /* for each label; NULL without a function */
    bool towards_callers;
    struct tree_path path;
    struct tree tree;
};

static struct row *row_of(struct tabulation *tabulation, u32 label)
{
    struct label_state *state = &tabulation->states[label];
    u32 group = tabulation->group;

    if (!state->row || tabulation->rows.items[state->row - 1].group != group) {
        *array_push(&tabulation->rows) = (struct row){
            .group = group,
            .label = label,
            .calls = map_get(&tabulation->profile->calls, group, label).number,
            .self_ns = map_get(&tabulation->profile->self_ns, group, label).number,
        };
        state->row = (u32)tabulation->rows.count;
    }
    return &tabulation->rows.items[state->row - 1];
}

static bool enter_row(void *context, const struct tree_step *step)
{
    struct tabulation *tabulation = context;
    const struct profile *profile = tabulation->profile;
    const struct node *node = step->node;
    bool is_outermost = !tabulation->states[node->label].times_on_path++;

    if (profile->labels.items[node->label].is_group && profile->options->key != KEY_NONE) {
        tabulation->group = node->label;
        return true;
    }
    if (is_outermost)
        cost_add(&row_of(tabulation, node->label)->total, node->total);
    if (node->self.count) {
        size_t depth = profile_charged_depth(profile, step->labels, step->depth);

        cost_add(&row_of(tabulation, step->labels[depth - 1])->self, node->self);
    }
    return true;
}

static void leave_row(void *context, const struct tree_step *step)
{
    const struct tabulation *tabulation = context;

    tabulation->states[step->node->label].times_on_path--;
}

row_list rows_of(const struct profile *profile, const struct tree *tree)
{
    struct tabulation tabulation = {
        .profile = profile, .states = xcalloc(profile->labels.count, sizeof(*tabulation.states))};

    tree_walk(tree, &(struct tree_visitor){enter_row, leave_row}, &tabulation);
    free(tabulation.states);
    return tabulation.rows;
}

static int compare_rows(const void *first, const void *second, void *context)
{
    const struct row *one = first, *other = second;
    const struct row_order *by = context;
    int self = order_of(other->self.weight, one->self.weight);
    int total = order_of(other->total.weight, one->total.weight);
    int order = (by->by_total && total) || !self ? total : self;

    order = order ? order : order_of(by->ranks[one->group], by->ranks[other->group]);
    return order ? order : order_of(by->ranks[one->label], by->ranks[other->label]);
}

void rows_sort(row_list *rows, const struct profile *profile, bool by_total)
{
    if (rows->count)
        qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_rows,
                &(struct row_order){profile->ranks, by_total});
}

/*
 * Narrows [*first, *end) to start at the outermost focus, or for callers to end at the innermost.
 */
static void narrow_to_focus(const struct rerooting *rerooting, const u32 *labels, size_t *first,
                            size_t *end)
{
    while (*first < *end &&
           !rerooting->is_focus[labels[rerooting->towards_callers ? *end - 1 : *first]]) {
        if (rerooting->towards_callers)
            --*end;
        else
            ++*first;
    }
}

static bool reroot_stack(void *context, const struct tree_step *step)
{
    struct rerooting *rerooting = context;
    const struct profile *profile = rerooting->profile;
    size_t grouped = profile->options->grouping != 0, first = grouped, end = step->depth;

    if (!step->node->self.count)
        return true;
    if (rerooting->is_focus)
        narrow_to_focus(rerooting, step->labels, &first, &end);
    else if (rerooting->towards_callers)
        end = profile_charged_depth(profile, step->labels, end);
    if (rerooting->is_focus && first == end)
        return true;

    tree_path_clear(&rerooting->path);
    if (grouped)
        tree_path_extend(&rerooting->path, step->labels[0]);
    for (size_t i = 0; i < end - first; i++)
        tree_path_extend(&rerooting->path,
                         step->labels[rerooting->towards_callers ? end - 1 - i : first + i]);

    u32 node = tree_add_path(&rerooting->tree, &rerooting->path);
    cost_add(&rerooting->tree.nodes.items[node].self, step->node->self);
    return true;
}

static struct tree reroot(const struct profile *profile, const struct tree_shape *shape,
                          bool towards_callers)
{
    struct rerooting rerooting = {
        .profile = profile,
        .towards_callers = towards_callers,
        .path = tree_path_new(profile->labels.count, shape && shape->folds_recursion),
        .tree = tree_new(),
    };

    if (shape && shape->focus) {
        rerooting.is_focus = xcalloc(profile->labels.count, sizeof(bool));
        for (size_t i = 0; i < profile->labels.count; i++)
            rerooting.is_focus[i] = name_search_takes(shape->focus, profile->labels.items[i].name);
    }
    tree_walk(&profile->tree, &(struct tree_visitor){.enter = reroot_stack}, &rerooting);
    tree_settle(&rerooting.tree, profile->ranks, true);
    tree_path_release(&rerooting.path);
    free(rerooting.is_focus);
    return rerooting.tree;
}

struct tree tree_of_callees(const struct profile *profile, const struct tree_shape *shape)
{
    return reroot(profile, shape, false);
}

struct tree tree_of_callers(const struct profile *profile, const struct tree_shape *shape)
{
    return reroot(profile, shape, true);
}
