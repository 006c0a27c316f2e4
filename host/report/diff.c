#include "host/report/diff.h"

#include <math.h>

#include "host/report/info.h"
#include "host/report/report.h"
#include "host/util/log.h"
#include "host/util/quantity.h"
#include "host/util/sort.h"
#include "host/util/text.h"

#define NOTABLE_CHANGE 0.5

struct merging {
    struct diff *diff;
    struct diff_side *side;
    u32 *labels;      /* the common label for each of the side's own */
    ARRAY(u32) nodes; /* the common node at each depth */
};

struct change {
    const struct label *label;
    u32 rank;
    struct cost old, new;
    double old_share, new_share;
};

typedef ARRAY(struct change) change_list;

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

static change_list changes_of(const struct diff *diff, bool by_total)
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
        if (change.old.count || change.new.count)
            *array_push(&changes) = change;
    }
    array_sort(&changes, compare_changes);
    free(old.items);
    free(new.items);
    return changes;
}

static void print_side(const struct screen *screen, const char *label, const struct diff_side *side)
{
    struct trace *trace = side->trace;
    struct cost total = tree_total(&side->tree);

    print_fact(screen, &(struct fact){
                           label, pool_printf(&trace->pool, "%s: %s %s of %s, in %s",
                                              pool_text(&trace->pool, bytes_of_text(trace->path)),
                                              grouped(total.count).text, side->source.unit,
                                              side->source.title,
                                              format_duration(run_duration_ns(trace)).text)});
    if (side->source.event) {
        struct account account = event_account(side->source.event);

        print_fact(screen, &(struct fact){"", phrase_for_account(trace, &account)});
        print_caveats(screen, trace, side->source.event);
    }
}

static void print_change(const struct screen *screen, const struct change *change)
{
    double delta = change->new_share - change->old_share;
    enum style style = fabs(delta) < NOTABLE_CHANGE ? STYLE_PLAIN
                       : delta > 0                  ? STYLE_HOT
                                                    : STYLE_COLD;

    screen_print(screen, style, "%+7.2f%%", delta);

    int used =
        fprintf(screen->out, "  %6.2f%%  %6.2f%%  %9s  %9s  ", change->old_share, change->new_share,
                grouped(change->old.count).text, grouped(change->new.count).text);
    print_marked_label(screen, change->label,
                       screen_room(screen, strlen("+100.00%") + (size_t)MAX(used, 0)));
    putc('\n', screen->out);
}

void diff_print(const struct screen *screen, const struct diff *diff, bool by_total)
{
    change_list changes = changes_of(diff, by_total);

    print_side(screen, "Old", &diff->old);
    print_side(screen, "New", &diff->new);
    print_fact(screen,
               &(struct fact){"Shares", pool_printf(&diff->new.trace->pool, "%s cost, of %s",
                                                    by_total ? "total" : "self",
                                                    diff->absolute ? "the old trace's whole"
                                                                   : "each trace's own whole")});
    if (diff->memory)
        mem_comparison_print(screen, diff->memory);
    screen_print(screen, STYLE_HEADING, "\n%8s  %7s  %7s  %9s  %9s  %s", "Change", "Old", "New",
                 "Old count", "New count", "Name");
    putc('\n', screen->out);
    for (size_t i = 0; i < changes.count; i++)
        print_change(screen, &changes.items[i]);
    free(changes.items);
}

static void put_side(struct json *json, const char *key, const struct diff_side *side)
{
    json_begin_object(json, key);
    json_text(json, "event", side->source.name);
    json_bool(json, "modelled", side->source.is_modelled);
    if (side->source.event)
        caveats_to_json(json, side->trace, side->source.event);
    json_bool(json, "complete", trace_is_complete(side->trace));
    json_number(json, "selected", tree_total(&side->tree).count);
    if (side->source.event) {
        struct account account = event_account(side->source.event);

        account_to_json(json, &account);
    }
    json_end_object(json);
}

void diff_print_json(FILE *out, const struct diff *diff, bool by_total)
{
    change_list changes = changes_of(diff, by_total);
    struct json json = {.out = out};

    json_begin_object(&json, NULL);
    put_side(&json, "old", &diff->old);
    put_side(&json, "new", &diff->new);
    json_begin_array(&json, "rows");
    for (size_t i = 0; i < changes.count; i++) {
        const struct change *change = &changes.items[i];

        json_begin_object(&json, NULL);
        json_text(&json, "name", change->label->name);
        json_number(&json, "old", change->old.count);
        json_number(&json, "new", change->new.count);
        json_real(&json, "old_percent", change->old_share);
        json_real(&json, "new_percent", change->new_share);
        json_real(&json, "change", change->new_share - change->old_share);
        json_end_object(&json);
    }
    json_end_array(&json);
    if (diff->memory)
        mem_comparison_to_json(&json, diff->memory);
    json_end_object(&json);
    free(changes.items);
}
