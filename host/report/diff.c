#include "host/report/diff.h"

#include <math.h>

#include "host/util/log.h"
#include "host/util/sort.h"
#include "host/util/text.h"

#define STANDARD_ERRORS 2 /* a change within so many is noise */

struct merging {
    struct diff *diff;
    struct diff_side *side;
    u32 *labels;      /* the common label for each of the side's own */
    ARRAY(u32) nodes; /* the common node at each depth */
};

static bool merge_node(void *context, const struct tree_step *step)
{
    struct merging *merging = context;
    u32 parent = step->depth > 1 ? merging->nodes.items[step->depth - 2] : ROOT_NODE;
    u32 label = merging->labels[step->node->label];
    u32 node = tree_child(&merging->diff->old.tree, parent, label);

    tree_child(&merging->diff->new.tree, parent, label);
    cost_add(&merging->side->tree.nodes.items[node].self, step->node->self);
    merging->nodes.count = step->depth - 1;
    *array_push(&merging->nodes) = node;
    return true;
}

static void merge_side(struct diff *diff, struct diff_side *side,
                       const struct profile_options *options)
{
    struct profile *profile = source_profile(&side->source, side->trace, options);
    struct merging merging = {diff, side, xcalloc(profile->labels.count, sizeof(u32)), {0}};

    for (size_t i = 1; i < profile->labels.count; i++) {
        struct label label = profile->labels.items[i];

        label.name = pool_string(&diff->names->trace->pool, bytes_of_text(label.name));
        label.detail = "";
        merging.labels[i] = profile_label(diff->names, &label);
    }
    tree_walk(&profile->tree, &(struct tree_visitor){.enter = merge_node}, &merging);
    free(merging.labels);
    free(merging.nodes.items);
    side->gaps = profile->gaps;
    diff->names->lacks_callers |= profile->lacks_callers;
    profile_free(profile);
}

struct diff diff_make(struct trace *old, struct trace *new, const struct profile_options *options)
{
    struct diff diff = {
        .old = {old, source_choose(old, &options->filter), tree_new()},
        .new = {new, source_choose(new, &options->filter), tree_new()},
        .names = profile_new(new, options),
        .memory = mem_compare(old, new, &options->filter),
    };

    if (strcmp(diff.old.source.name, diff.new.source.name) != 0)
        log_warning("this compares %s in %s with %s in %s", diff.old.source.name, old->path,
                    diff.new.source.name, new->path);
    merge_side(&diff, &diff.old, options);
    merge_side(&diff, &diff.new, options);
    profile_settle(diff.names);
    tree_settle(&diff.old.tree, diff.names->ranks, false);
    tree_settle(&diff.new.tree, diff.names->ranks, false);
    return diff;
}

void diff_release(struct diff *diff)
{
    tree_release(&diff->old.tree);
    tree_release(&diff->new.tree);
    profile_free(diff->names);
    mem_comparison_free(diff->memory);
}

double diff_share(const struct diff *diff, const struct diff_side *side, struct cost cost)
{
    return percent(cost.weight, tree_total(diff->absolute ? &diff->old.tree : &side->tree).weight);
}

static int compare_changes(const void *first, const void *second)
{
    const struct change *one = first, *other = second;
    double size = fabs(one->new_share - one->old_share);
    double other_size = fabs(other->new_share - other->old_share);

    return size != other_size ? (size < other_size) - (size > other_size)
                              : order_of(one->rank, other->rank);
}

bool diff_is_sampled(const struct diff *diff)
{
    return source_is_sampled(&diff->old.source) || source_is_sampled(&diff->new.source);
}

/* Of a weight, where samples fall at random. */
static double variance_of(struct cost cost)
{
    return cost.count ? (double)cost.weight * (double)cost.weight / (double)cost.count : 0;
}

/* The same of a side's share. A share of its own whole is binomial. */
static double share_variance(const struct diff *diff, const struct diff_side *side,
                             struct cost cost)
{
    double share = diff_share(diff, side, cost);

    if (!cost.count)
        return 0;
    if (diff->absolute)
        return share * share / (double)cost.count;
    return share * (100 - share) / (double)tree_total(&side->tree).count;
}

static bool is_within_noise(const struct diff *diff, const struct change *change)
{
    double variance = share_variance(diff, &diff->old, change->old) +
                      share_variance(diff, &diff->new, change->new);

    return diff_is_sampled(diff) &&
           fabs(change->new_share - change->old_share) <= STANDARD_ERRORS * sqrt(variance);
}

bool diff_total_is_within_noise(const struct diff *diff)
{
    struct cost old = tree_total(&diff->old.tree), new = tree_total(&diff->new.tree);
    double noise = STANDARD_ERRORS * sqrt(variance_of(old) + variance_of(new));

    /* Whichever code its samples strike, a counter's total is right to within one of them. */
    if (!diff->old.source.weighs_time && old.count && new.count)
        noise =
            fmax((double)old.weight / (double)old.count, (double)new.weight / (double)new.count);
    return diff_is_sampled(diff) && fabs((double)new.weight - (double)old.weight) <= noise;
}

change_list diff_changes(const struct diff *diff, bool by_total)
{
    row_list old = rows_of(diff->names, &diff->old.tree),
             new = rows_of(diff->names, &diff->new.tree);
    change_list changes = {0};

    /* The trees have one shape, so their rows come in one order. */
    for (size_t i = 0; i < old.count; i++) {
        struct change change = {
            .label = &diff->names->labels.items[old.items[i].label],
            .rank = diff->names->ranks[old.items[i].label],
            .old = by_total ? old.items[i].total : old.items[i].self,
            .new = by_total ? new.items[i].total : new.items[i].self,
        };

        change.old_share = diff_share(diff, &diff->old, change.old);
        change.new_share = diff_share(diff, &diff->new, change.new);
        change.has_moved = change.old.weight != change.new.weight;
        change.is_within_noise = is_within_noise(diff, &change);
        if (change.old.count || change.new.count)
            *array_push(&changes) = change;
    }
    array_sort(&changes, compare_changes);
    free(old.items);
    free(new.items);
    return changes;
}
