#include "host/report/mem/comparison.h"

#include <math.h>

#include "host/report/info.h"
#include "host/report/mem/analysis.h"
#include "host/report/mem/table.h"
#include "host/util/log.h"
#include "host/util/text.h"

#define MOST_ROWS 10

enum side {
    OLD,
    NEW,
    SIDE_COUNT
};

/* All objects of one kind and name, one field, or one data source. */
struct pair {
    const char *name, *kind;
    struct tally tallies[SIDE_COUNT];
    const char *verdicts[SIDE_COUNT];
    double change; /* of its latency, as a percentage of all the old */
};

struct pairs {
    ARRAY(struct pair) all;
    struct map numbers;
};

struct mem_comparison {
    struct mem_analysis *sides[SIDE_COUNT];
    struct pair whole;
    struct pairs objects, fields, sources;
    struct pool pool;
};

static struct pair *add(struct mem_comparison *comparison, struct pairs *pairs, struct pair named,
                        enum side side, const struct tally *more)
{
    union map_value *number = map_slot(
        &pairs->numbers, (uintptr_t)pool_string(&comparison->pool, bytes_of_text(named.name)),
        (uintptr_t)named.kind);

    if (!number->number) {
        *array_push(&pairs->all) = named;
        number->number = pairs->all.count;
    }

    struct pair *pair = &pairs->all.items[number->number - 1];
    struct tally *tally = &pair->tallies[side];

    tally->samples += more->samples;
    tally->loads += more->loads;
    tally->stores += more->stores;
    tally->remote += more->remote;
    tally->misses += more->misses;
    tally->latency += more->latency;
    return pair;
}

static void add_side(struct mem_comparison *comparison, enum side side)
{
    struct mem_analysis *analysis = comparison->sides[side];
    group_list fields = mem_split(analysis, &analysis->all, by_field);
    group_list sources = mem_split(analysis, &analysis->all, by_source);

    comparison->whole.tallies[side] = analysis->all.tally;
    for (size_t i = 0; i < analysis->objects.count; i++) {
        const struct mem_object *object = &analysis->objects.items[i];
        struct pair named = {.name = object->data->name,
                             .kind = data_kind_name(object->data->kind)};
        struct pair *pair =
            add(comparison, &comparison->objects, named, side, &object->group.tally);

        pair->verdicts[side] = pair->verdicts[side] ?: object->verdict.key;
    }
    for (const struct group *each = fields.items; each < fields.items + fields.count; each++)
        add(comparison, &comparison->fields, (struct pair){.name = group_first(each)->field->name},
            side, &each->tally);
    for (const struct group *each = sources.items; each < sources.items + sources.count; each++)
        add(comparison, &comparison->sources,
            (struct pair){.name = data_source_names[group_first(each)->source].phrase}, side,
            &each->tally);
}

/* A sample stands for a period's worth of accesses, and the periods may differ. */
static double estimated_cycles(const struct mem_comparison *comparison, const struct pair *pair,
                               enum side side)
{
    return (double)pair->tallies[side].latency *
           (double)MAX(comparison->sides[side]->setup.asked.op_period, 1);
}

static bool knows_changes(const struct mem_comparison *comparison)
{
    return comparison->whole.tallies[OLD].latency;
}

static void measure(const struct mem_comparison *comparison, struct pair *pair)
{
    if (knows_changes(comparison))
        pair->change =
            100 *
            (estimated_cycles(comparison, pair, NEW) - estimated_cycles(comparison, pair, OLD)) /
            estimated_cycles(comparison, &comparison->whole, OLD);
}

static int compare_pairs(const void *first, const void *second)
{
    const struct pair *one = first, *other = second;
    double size = fabs(one->change), other_size = fabs(other->change);

    if (size != other_size)
        return size < other_size ? 1 : -1;
    return order_of(other->tallies[OLD].samples + other->tallies[NEW].samples,
                    one->tallies[OLD].samples + one->tallies[NEW].samples)
               ?: strcmp(one->name, other->name);
}

static void rank(const struct mem_comparison *comparison, struct pairs *pairs)
{
    for (size_t i = 0; i < pairs->all.count; i++)
        measure(comparison, &pairs->all.items[i]);
    array_sort(&pairs->all, compare_pairs);
}

static void warn_of_unlike_captures(const struct mem_analysis *old, const struct mem_analysis *new)
{
    const struct ibs_message *one = &old->setup.asked, *other = &new->setup.asked;

    if (one->counting != other->counting || one->sources != other->sources ||
        one->l3_misses_only != other->l3_misses_only || one->tracks_heap != other->tracks_heap)
        log_warning("the traces differ in their --ibs terms, so their accesses do not compare");
    if (old->is_modelled != new->is_modelled)
        log_warning("the latencies of %s are modelled, and those of the other trace are not",
                    (old->is_modelled ? old : new)->trace->path);
}

struct mem_comparison *mem_compare(struct trace *old, struct trace *new,
                                   const struct filter *filter)
{
    if (!trace_has_memory_samples(old) || !trace_has_memory_samples(new))
        return NULL;

    struct mem_comparison *comparison = xcalloc(1, sizeof(*comparison));

    comparison->whole.name = "all accesses";
    for (enum side side = OLD; side < SIDE_COUNT; side++) {
        comparison->sides[side] = mem_analyse(side == OLD ? old : new, filter, RANK_BY_SAMPLES);
        add_side(comparison, side);
    }
    if (!comparison->whole.tallies[OLD].samples || !comparison->whole.tallies[NEW].samples) {
        mem_comparison_free(comparison);
        return NULL;
    }
    warn_of_unlike_captures(comparison->sides[OLD], comparison->sides[NEW]);
    measure(comparison, &comparison->whole);
    rank(comparison, &comparison->objects);
    rank(comparison, &comparison->fields);
    rank(comparison, &comparison->sources);
    return comparison;
}

static void release_pairs(struct pairs *pairs)
{
    free(pairs->all.items);
    free(pairs->numbers.entries);
}

void mem_comparison_free(struct mem_comparison *comparison)
{
    if (!comparison)
        return;
    release_pairs(&comparison->objects);
    release_pairs(&comparison->fields);
    release_pairs(&comparison->sources);
    mem_analysis_free(comparison->sides[OLD]);
    mem_analysis_free(comparison->sides[NEW]);
    pool_release(&comparison->pool);
    free(comparison);
}

static bool is_modelled(const struct mem_comparison *comparison)
{
    return comparison->sides[OLD]->is_modelled || comparison->sides[NEW]->is_modelled;
}

static const char *mean_of(struct pool *pool, const struct tally *tally)
{
    return tally->misses ? pool_printf(pool, "%.0f", tally_mean_latency(tally)) : "-";
}

static void add_row(struct mem_comparison *comparison, struct table *table, const struct pair *pair,
                    bool is_object)
{
    const struct tally *old = &pair->tallies[OLD], *new = &pair->tallies[NEW];
    struct pool *pool = &comparison->pool;

    table_cell(table, "%s",
               knows_changes(comparison) ? pool_printf(pool, "%+.1f%%", pair->change) : "-");
    table_cell(table, "%s → %s", grouped(old->samples).text, grouped(new->samples).text);
    table_cell(table, "%s → %s", mean_of(pool, old), mean_of(pool, new));
    table_cell(table, "%s → %s", grouped(old->remote).text, grouped(new->remote).text);
    if (is_object) {
        bool has_verdict = pair->verdicts[OLD] || pair->verdicts[NEW];

        table_cell(table, "%s",
                   has_verdict ? pool_printf(pool, "%s → %s", pair->verdicts[OLD] ?: "none",
                                             pair->verdicts[NEW] ?: "none")
                               : "");
        table_cell(table, "%s", pair->kind ?: "");
    }
    table_cell(table, "%s", pair->name);
}

static void print_pairs(const struct screen *screen, struct mem_comparison *comparison,
                        const struct pairs *pairs, const char *title)
{
    struct table table = {.pool = &comparison->pool};
    bool are_objects = pairs == &comparison->objects;

    table_columns(&table, "Latency,Samples,Mean,Remote");
    table_columns(&table, are_objects ? "<Verdict,<Kind,<Name" : "<Name");
    if (are_objects)
        add_row(comparison, &table, &comparison->whole, true);
    for (size_t i = 0; i < MIN(pairs->all.count, MOST_ROWS); i++)
        add_row(comparison, &table, &pairs->all.items[i], are_objects);
    if (pairs->all.count > MOST_ROWS)
        title = pool_printf(&comparison->pool, "%s (first %d of %s)", title, MOST_ROWS,
                            grouped(pairs->all.count).text);
    table_print(&table, screen, title);
}

void mem_comparison_print(const struct screen *screen, struct mem_comparison *comparison)
{
    print_fact(
        screen,
        &(struct fact){"Latency",
                       "estimated change in the cycles that loads waited, of all the old trace's"});
    if (is_modelled(comparison))
        print_fact(screen,
                   &(struct fact){"Modelled",
                                  "data sources and latencies come from the virtual PMU's model"});
    print_pairs(screen, comparison, &comparison->objects, "Objects");
    print_pairs(screen, comparison, &comparison->fields, "Fields");
    print_pairs(screen, comparison, &comparison->sources, "Data sources");
}

static void put_pair(struct json *json, const struct mem_comparison *comparison, const char *key,
                     const struct pair *pair)
{
    json_begin_object(json, key);
    json_text(json, "name", pair->name);
    if (pair->kind)
        json_text(json, "kind", pair->kind);
    if (knows_changes(comparison))
        json_real(json, "latency_change", pair->change);
    else
        json_text(json, "latency_change", NULL);
    for (enum side side = OLD; side < SIDE_COUNT; side++) {
        const struct tally *tally = &pair->tallies[side];

        json_begin_object(json, side == OLD ? "old" : "new");
        json_number(json, "samples", tally->samples);
        json_number(json, "loads", tally->loads);
        json_number(json, "stores", tally->stores);
        json_number(json, "remote", tally->remote);
        json_number(json, "latency", tally->latency);
        if (pair->kind)
            json_text(json, "verdict", pair->verdicts[side]);
        json_end_object(json);
    }
    json_end_object(json);
}

static void put_pairs(struct json *json, const struct mem_comparison *comparison, const char *key,
                      const struct pairs *pairs)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < pairs->all.count; i++)
        put_pair(json, comparison, NULL, &pairs->all.items[i]);
    json_end_array(json);
}

void mem_comparison_to_json(struct json *json, const struct mem_comparison *comparison)
{
    json_begin_object(json, "memory");
    json_bool(json, "modelled", is_modelled(comparison));
    put_pair(json, comparison, "accesses", &comparison->whole);
    put_pairs(json, comparison, "objects", &comparison->objects);
    put_pairs(json, comparison, "fields", &comparison->fields);
    put_pairs(json, comparison, "sources", &comparison->sources);
    json_end_object(json);
}
