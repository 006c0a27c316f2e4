/* The two kinds of flame graph: of one profile, and of the change between two. */
#include <math.h>

#include "host/export/export.h"
#include "host/export/flame_graph.h"
#include "host/report/phrases.h"
#include "host/report/waits/sources.h"
#include "host/util/hash.h"
#include "host/util/quantity.h"
#include "host/util/text.h"

struct diff_graph {
    const struct diff *diff;
    double largest_change;
};

static u8 between(u8 from, u8 to, double part)
{
    return (u8)lround(from + (to - from) * part);
}

static struct colour blend(struct colour from, struct colour to, double part)
{
    return (struct colour){between(from.red, to.red, part), between(from.green, to.green, part),
                           between(from.blue, to.blue, part)};
}

static double plain_width(const struct flame_graph *graph, u32 node)
{
    return (double)graph->tree->nodes.items[node].total.weight;
}

/* The hue says whose code it is. The shade follows the name, so a function keeps it everywhere. */
static struct colour plain_colour(const struct flame_graph *graph, u32 node)
{
    const struct label *label = &graph->labels[graph->tree->nodes.items[node].label];
    double shade = content_hash(bytes_of_text(label->name)).bytes[0] / (double)UINT8_MAX;
    struct colour colour;

    if (!label->place)
        return (struct colour){214, 211, 205};
    if (place_is_wait(label->place))
        return (struct colour){186, 164, 228};
    if (label->is_kernel)
        colour = blend((struct colour){126, 176, 224}, (struct colour){160, 205, 228}, shade);
    else if (label->place->object->times_run)
        colour = blend((struct colour){240, 122, 84}, (struct colour){248, 166, 92}, shade);
    else
        colour = blend((struct colour){238, 192, 92}, (struct colour){236, 216, 122}, shade);
    return label->is_inlined ? blend(colour, (struct colour){255, 255, 255}, 0.4) : colour;
}

static void plain_describe(const struct flame_graph *graph, u32 node, FILE *out)
{
    const struct source *source = graph->context;
    struct cost cost = graph->tree->nodes.items[node].total;

    if (source->is_uneven)
        fputs(format_duration(cost.weight).text, out);
    else
        fprintf(out, "%s %s", grouped(cost.count).text, source->unit);
    fprintf(out, ", %.2f%%", percent(cost.weight, tree_total(graph->tree).weight));
}

static const char *subtitle_of(const struct source *source, const struct profile *profile)
{
    struct trace *trace = profile->trace;
    struct cost shown = tree_total(&profile->tree);
    const char *text = pool_printf(&trace->pool, "%s %s of %s", grouped(shown.count).text,
                                   source->unit, source->title);

    if (source->event) {
        struct account account = event_account(source->event);

        text = pool_printf(&trace->pool, "%s; %s", text, phrase_for_account(trace, &account));
    }
    if (profile->is_folded)
        text = pool_printf(&trace->pool, "%s; recursion folded", text);
    if (profile->joins_midway)
        text = pool_printf(&trace->pool, "%s; without callers from before --time", text);
    if (profile->gaps)
        text = pool_printf(&trace->pool, "%s; %s gap%s", text, grouped(profile->gaps).text,
                           plural(profile->gaps));
    return trace_is_complete(trace) ? text
                                    : pool_printf(&trace->pool, "Incomplete trace: %s", text);
}

void export_svg(const struct export *export)
{
    struct source source = source_choose(export->trace, &export->options->filter);
    struct profile_options options = options_with_programs_as_roots(export->trace, export->options);
    struct profile *profile = source_profile(&source, export->trace, &options);
    struct tree callers = export->from_leaves ? tree_of_callers(profile, NULL) : (struct tree){0};
    struct flame_graph graph = {
        .title = export->title,
        .subtitle = subtitle_of(&source, profile),
        .legend = "Orange: the program. Yellow: libraries. Blue: the kernel. Pale: inlined.",
        .tree = export->from_leaves ? &callers : &profile->tree,
        .labels = profile->labels.items,
        .width = plain_width,
        .colour = plain_colour,
        .describe = plain_describe,
        .context = &source,
    };

    if (source.parts)
        graph.legend = pool_printf(&export->trace->pool, "%s Violet: off the CPU.", graph.legend);
    if (source.event)
        list_caveats(export->trace, source.event, &graph.caveats);
    flame_graph_write(export->out, &graph);
    free(graph.caveats.items);
    tree_release(&callers);
    profile_free(profile);
}

static double side_share(const struct diff *diff, const struct diff_side *side, u32 node)
{
    return diff_share(diff, side, side->tree.nodes.items[node].total);
}

static double change_of(const struct diff *diff, u32 node)
{
    return side_share(diff, &diff->new, node) - side_share(diff, &diff->old, node);
}

/* Both sides count, so that code which is gone still has a frame. */
static double diff_width(const struct flame_graph *graph, u32 node)
{
    const struct diff *diff = ((const struct diff_graph *)graph->context)->diff;

    return side_share(diff, &diff->old, node) + side_share(diff, &diff->new, node);
}

static struct colour diff_colour(const struct flame_graph *graph, u32 node)
{
    const struct diff_graph *changes = graph->context;
    double change = change_of(changes->diff, node);

    return blend((struct colour){232, 230, 226},
                 change > 0 ? (struct colour){244, 96, 84} : (struct colour){88, 152, 244},
                 fabs(change) / changes->largest_change);
}

static void diff_describe(const struct flame_graph *graph, u32 node, FILE *out)
{
    const struct diff *diff = ((const struct diff_graph *)graph->context)->diff;

    fprintf(out, "%+.2f%%: from %.2f%% to %.2f%%", change_of(diff, node),
            side_share(diff, &diff->old, node), side_share(diff, &diff->new, node));
}

static void add_caveats(struct flame_graph *graph, const char *label, const struct diff_side *side)
{
    size_t first = graph->caveats.count;

    if (side->source.event)
        list_caveats(side->trace, side->source.event, &graph->caveats);
    for (size_t i = first; i < graph->caveats.count; i++)
        graph->caveats.items[i] =
            pool_printf(&side->trace->pool, "%s: %s", label, graph->caveats.items[i]);
}

void flame_graph_write_diff(FILE *out, const struct diff *diff)
{
    /* The scale has a floor, so that noise between like runs does not get full colour. */
    struct diff_graph changes = {.diff = diff, .largest_change = 5};
    struct pool *pool = &diff->new.trace->pool;
    struct flame_graph graph = {
        .title = pool_printf(pool, "From %s to %s",
                             pool_text(pool, bytes_of_text(diff->old.trace->path)),
                             pool_text(pool, bytes_of_text(diff->new.trace->path))),
        .subtitle =
            pool_printf(pool, "Old: %s %s of %s. New: %s %s of %s.",
                        grouped(tree_total(&diff->old.tree).count).text, diff->old.source.unit,
                        diff->old.source.title, grouped(tree_total(&diff->new.tree).count).text,
                        diff->new.source.unit, diff->new.source.title),
        .legend =
            "Red grew and blue shrank. A frame's width is the mean of its old and new shares.",
        .tree = &diff->new.tree,
        .labels = diff->names->labels.items,
        .width = diff_width,
        .colour = diff_colour,
        .describe = diff_describe,
        .context = &changes,
    };

    for (u32 node = 0; node < diff->new.tree.nodes.count; node++)
        changes.largest_change = fmax(changes.largest_change, fabs(change_of(diff, node)));
    add_caveats(&graph, "Old", &diff->old);
    add_caveats(&graph, "New", &diff->new);
    flame_graph_write(out, &graph);
    free(graph.caveats.items);
}
