#include "host/report/branches/ranking.h"

#include <inttypes.h>

#include "host/report/branches/info.h"
#include "host/util/function_name.h"
#include "host/util/path.h"
#include "host/util/text.h"

#define WIDEST_SOURCE 44

static int order_of_places(const struct place *one, const struct place *other)
{
    return order_of(one->object->id, other->object->id) ?: order_of(one->address, other->address);
}

static int hotter_first(const void *first, const void *second)
{
    const struct edge *one = first, *other = second;

    return order_of(other->count, one->count)
               ?: order_of_places(one->from, other->from) ?: order_of_places(one->to, other->to);
}

static int more_mispredicted_first(const void *first, const void *second)
{
    const struct edge *one = first, *other = second;

    return order_of(other->mispredicted, one->mispredicted) ?: hotter_first(one, other);
}

static int slower_first(const void *first, const void *second)
{
    const struct branch_block *one = first, *other = second;

    return order_of(other->cycles, one->cycles)   ?: order_of(other->count, one->count)
           ?: order_of_places(one->first, other->first) ?: order_of_places(one->last, other->last);
}

static bool is_shown(struct branch_limits limits, size_t row, u64 part, u64 whole)
{
    return part && (!limits.most_rows || row < limits.most_rows) &&
           percent(part, whole) >= limits.least_percent;
}

/* "find_entry+0x1c word_count.c:41" */
static const char *phrase_for_place(const struct screen *screen, struct pool *pool,
                                    const struct place *place)
{
    const char *name = place_function(place)->name, *file = place->frames[0].file;
    u64 offset = place->address - (place->symbol ? place->symbol->start : 0);

    if (!screen->has_full_names)
        name = name_shortened(pool, name);
    if (!place->symbol || !place->symbol->name)
        name = pool_printf(pool, "%s+0x%" PRIx64, place->object->name, place->address);
    else if (offset)
        name = pool_printf(pool, "%s+0x%" PRIx64, name, offset);
    return file ? pool_printf(pool, "%s %s:%u", name, path_last_part(file), place->frames[0].line)
                : name;
}

static void print_heading(const struct screen *screen, const char *title, const char *columns,
                          const char *first, const char *second)
{
    putc('\n', screen->out);
    screen_print(screen, STYLE_HEADING, "%s", title);
    putc('\n', screen->out);
    screen_print(screen, STYLE_HEADING, "%s%-*s  %s", columns, WIDEST_SOURCE, first, second);
    putc('\n', screen->out);
}

/* `detail` is a third column, or "". */
static void print_row(const struct screen *screen, struct pool *pool, double share, u64 count,
                      const char *detail, const struct place *first, const struct place *second)
{
    const char *figures = pool_printf(pool, "  %13s  %s", grouped(count).text, detail);
    size_t most = screen->width == SIZE_MAX || screen->has_full_names ? SIZE_MAX : WIDEST_SOURCE;

    screen_print(screen, style_of_percent(share), "%6.2f%%", share);
    fputs(figures, screen->out);

    size_t width = text_print_fitted(screen->out, phrase_for_place(screen, pool, first), most);
    size_t used = strlen("100.00%") + strlen(figures) + MAX(width, WIDEST_SOURCE) + 2;

    fprintf(screen->out, "%*s  ", (int)(WIDEST_SOURCE - MIN(width, WIDEST_SOURCE)), "");
    text_print_fitted(screen->out, phrase_for_place(screen, pool, second),
                      screen_room(screen, used));
    putc('\n', screen->out);
}

static void print_edges(const struct screen *screen, struct branch_counts *counts,
                        struct branch_limits limits, bool by_mispredictions)
{
    struct pool *pool = &counts->trace->pool;
    bool has_misses = knows_mispredictions(counts);
    u64 whole = by_mispredictions ? counts->mispredicted : counts->total;

    array_sort(&counts->edges, by_mispredictions ? more_mispredicted_first : hotter_first);
    print_heading(screen, by_mispredictions ? "Most mispredicted, when taken" : "Hottest branches",
                  has_misses ? "  Share          Taken   Missed  " : "  Share          Taken  ",
                  "From", "To");
    for (size_t i = 0; i < counts->edges.count; i++) {
        const struct edge *edge = &counts->edges.items[i];
        u64 part = by_mispredictions ? edge->mispredicted : edge->count;

        if (!is_shown(limits, i, part, whole))
            return;
        print_row(screen, pool, percent(part, whole), edge->count,
                  has_misses
                      ? pool_printf(pool, "%6.2f%%  ", percent(edge->mispredicted, edge->count))
                      : "",
                  edge->from, edge->to);
    }
}

static void print_blocks(const struct screen *screen, struct branch_counts *counts,
                         struct branch_limits limits)
{
    struct pool *pool = &counts->trace->pool;

    array_sort(&counts->blocks, slower_first);
    print_heading(screen, "Blocks with the most cycles", "  Share           Runs   Cycles  ",
                  "First", "Last");
    for (size_t i = 0; i < counts->blocks.count; i++) {
        const struct branch_block *block = &counts->blocks.items[i];

        if (!is_shown(limits, i, block->cycles, counts->cycles))
            return;
        print_row(screen, pool, percent(block->cycles, counts->cycles), block->count,
                  pool_printf(pool, "%7.1f  ", mean_cycles(block->cycles, block->timed)),
                  block->first, block->last);
    }
}

static bool is_modelled(const struct branch_counts *counts)
{
    return !counts->is_exact && counts->trace->pmu == PMU_EMULATED;
}

static const char *phrase_for_total(const struct branch_counts *counts)
{
    struct pool *pool = &counts->trace->pool;
    const char *phrase = pool_printf(pool, "%s", grouped(counts->total).text);

    if (counts->is_exact)
        return pool_printf(pool, "%s in ring 3, from Intel PT%s", phrase,
                           counts->gaps ? ", without those in its gaps" : "");
    phrase = pool_printf(pool, "%s seen by %s sample%s", phrase, grouped(counts->samples).text,
                         plural(counts->samples));
    if (knows_mispredictions(counts))
        phrase = pool_printf(pool, "%s, %.2f%% of them mispredicted", phrase,
                             percent(counts->mispredicted, counts->total));
    if (counts->unnamed)
        phrase = pool_printf(pool, "%s; and %s outside known code", phrase,
                             grouped(counts->unnamed).text);
    return phrase;
}

void branches_print(const struct screen *screen, struct branch_counts *counts,
                    struct branch_limits limits)
{
    struct trace *trace = counts->trace;

    print_fact(screen, &(struct fact){"Command", trace_command(trace)});
    if (!counts->is_exact)
        print_fact(screen, &(struct fact){"Branches", phrase_for_branch_records(trace)});
    print_fact(screen, &(struct fact){"Taken", phrase_for_total(counts)});
    if (counts->total)
        print_edges(screen, counts, limits, false);
    if (counts->mispredicted)
        print_edges(screen, counts, limits, true);
    if (counts->cycles)
        print_blocks(screen, counts, limits);
}

static void put_place(struct json *json, const char *key, const struct place *place)
{
    json_begin_object(json, key);
    json_text(json, "function", place_function(place)->name);
    json_text(json, "object", place->object->path);
    json_number(json, "address", place->address);
    json_text(json, "file", place->frames[0].file);
    if (place->frames[0].file)
        json_number(json, "line", place->frames[0].line);
    else
        json_text(json, "line", NULL);
    json_end_object(json);
}

static void put_edges(struct json *json, struct branch_counts *counts, struct branch_limits limits)
{
    array_sort(&counts->edges, hotter_first);
    json_begin_array(json, "branches");
    for (size_t i = 0; i < counts->edges.count; i++) {
        const struct edge *edge = &counts->edges.items[i];

        if (!is_shown(limits, i, edge->count, counts->total))
            break;
        json_begin_object(json, NULL);
        put_place(json, "from", edge->from);
        put_place(json, "to", edge->to);
        json_number(json, "count", edge->count);
        if (knows_mispredictions(counts))
            json_number(json, "mispredicted", edge->mispredicted);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_blocks(struct json *json, struct branch_counts *counts, struct branch_limits limits)
{
    array_sort(&counts->blocks, slower_first);
    json_begin_array(json, "blocks");
    for (size_t i = 0, shown = 0; i < counts->blocks.count; i++) {
        const struct branch_block *block = &counts->blocks.items[i];

        if (!is_shown(limits, shown, block->count, counts->total))
            continue;
        shown++;
        json_begin_object(json, NULL);
        put_place(json, "first", block->first);
        put_place(json, "last", block->last);
        json_number(json, "count", block->count);
        if (block->timed)
            json_real(json, "cycles", mean_cycles(block->cycles, block->timed));
        json_end_object(json);
    }
    json_end_array(json);
}

void branches_print_json(FILE *out, struct branch_counts *counts, struct branch_limits limits)
{
    struct json json = {.out = out};

    json_begin_object(&json, NULL);
    json_text(&json, "command", trace_command(counts->trace));
    json_bool(&json, "complete", trace_is_complete(counts->trace));
    json_bool(&json, "exact", counts->is_exact);
    json_bool(&json, "modelled", is_modelled(counts));
    if (counts->is_exact)
        json_number(&json, "gaps", counts->gaps);
    else
        json_number(&json, "samples", counts->samples);
    json_number(&json, "taken", counts->total);
    if (knows_mispredictions(counts))
        json_number(&json, "mispredicted", counts->mispredicted);
    put_edges(&json, counts, limits);
    put_blocks(&json, counts, limits);
    json_end_object(&json);
}
