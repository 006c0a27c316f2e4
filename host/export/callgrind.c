/*
 * The format of valgrind's callgrind, which KCachegrind and callgrind_annotate read: each
 * instruction's own cost, and each call's with its callees. In a recursion only the outermost call
 * has a cost, so that the calls of a function add up to its total in `report`.
 */
#include <ctype.h>
#include <inttypes.h>

#include "host/export/export.h"
#include "host/report/pt/filter.h"
#include "host/report/pt/profile.h"
#include "host/trace/object_code.h"
#include "host/util/log.h"
#include "host/util/sort.h"

#define UNKNOWN_FILE "???"

/* An instruction's own cost, or that of its calls of one target. */
struct entry {
    const struct function *function;
    struct spot spot, target; /* the target has no object unless this is a call */
    u64 calls;
    struct cost cost;
};

struct callgrind {
    FILE *out;
    struct trace *trace;
    bool has_samples;
    u64 gaps;
    struct cost total;
    ARRAY(struct entry) entries;
    struct map entry_indexes;

    struct map call_starts; /* by place */
    struct map last_seen;   /* by function: the number of the last sample that held it */
    u64 sample_count;

    struct map numbers; /* of the names that have been written */
    struct map paths;   /* of source files, by object and name */
    struct map files;   /* by function */
};

/* Each is numbered apart. */
enum name_kind {
    NAME_OBJECT,
    NAME_FILE,
    NAME_FUNCTION,
};

struct position {
    const char *file;
    u32 line;
};

static struct entry *entry_at(struct callgrind *graph, struct spot spot, struct spot target)
{
    const u64 key[] = {(uintptr_t)spot.object, spot.address, (uintptr_t)target.object,
                       target.address};
    union map_value *slot =
        map_slot_of_bytes(&graph->entry_indexes, (struct bytes){(const u8 *)key, sizeof(key)});

    if (!slot->number) {
        *array_push(&graph->entries) = (struct entry){
            .function = place_function(spot_place(spot)), .spot = spot, .target = target};
        slot->number = graph->entries.count;
    }
    return &graph->entries.items[slot->number - 1];
}

static void add_own(struct callgrind *graph, struct spot spot, struct cost cost)
{
    cost_add(&entry_at(graph, spot, (struct spot){0})->cost, cost);
    cost_add(&graph->total, cost);
}

static void add_calls(struct callgrind *graph, struct spot from, struct spot to, u64 calls,
                      struct cost cost)
{
    struct entry *entry = entry_at(graph, from, to);

    entry->calls += calls;
    cost_add(&entry->cost, cost);
}

static bool takes_strand(const struct export *export, const struct path_counts *counts, u32 strand)
{
    struct trace_sample sample = strand_sample(counts, strand, NULL, 0);

    return filter_accepts(&export->options->filter, export->trace, &sample);
}

static void gather_path(struct callgrind *graph, const struct export *export)
{
    const struct filter *filter = &export->options->filter;

    if (filter->from.given || filter->until.given || filter->cpus.count || filter->files.count ||
        filter->functions.count)
        fail("the calls in Intel PT are counted whole, so this format takes only --pid and "
             "--thread of the filters");

    const struct path_counts *counts = pt_counts_for(graph->trace, filter, EXACT_SHAPE, false);
    u64 *runs = xcalloc(counts->blocks.count, sizeof(*runs));

    graph->gaps = pt_break_count(&counts->breaks);
    for (size_t i = 0; i < counts->by_block.count; i++) {
        const struct block_count *count = &counts->by_block.items[i];

        if (takes_strand(export, counts, count->strand))
            runs[count->block] += count->runs;
    }
    for (size_t i = 0; i < counts->blocks.count; i++) {
        for (struct block_walk at = block_start(counts, i); runs[i] && at.left; block_step(&at))
            add_own(graph, at.spot, (struct cost){runs[i], runs[i]});
    }
    for (size_t i = 0; i < counts->by_edge.count; i++) {
        const struct edge_count *edge = &counts->by_edge.items[i];

        if (takes_strand(export, counts, edge->strand))
            add_calls(graph, counts->spots.items[edge->from], counts->spots.items[edge->to],
                      edge->calls, (struct cost){edge->instructions, edge->instructions});
    }
    free(runs);
}

/* A caller's place is the last byte of its call. */
static struct spot call_at(struct callgrind *graph, const struct place *place)
{
    if (place->object->kind == OBJECT_SCRIPT || !place->symbol)
        return (struct spot){place->object, place->address};

    union map_value *start = map_slot(&graph->call_starts, place->id, 0);
    if (!start->number)
        start->number = object_instruction_around(place->object, place->address);
    return (struct spot){place->object, start->number};
}

/* A script has places only where it was sampled. */
static struct spot entry_of(const struct place *place)
{
    bool has_start = place->symbol && place->object->kind != OBJECT_SCRIPT;

    return (struct spot){place->object, has_start ? place->symbol->start : place->address};
}

static bool is_outermost(struct callgrind *graph, const struct place *place)
{
    union map_value *last = map_slot(&graph->last_seen, place_function(place)->id, 0);
    bool is_first = last->number != graph->sample_count;

    last->number = graph->sample_count;
    return is_first;
}

static void add_sample(void *context, const struct trace_sample *sample, u32 node, struct cost cost)
{
    struct callgrind *graph = context;
    const struct place *const *places = sample->stack.places;
    size_t depth = sample->stack.depth;
    const struct place *leaf = depth ? places[0] : trace_unknown_place(graph->trace);

    (void)node;
    graph->sample_count++;
    add_own(graph, (struct spot){leaf->object, leaf->address}, cost);
    for (size_t i = depth; i--;) {
        struct cost inclusive = is_outermost(graph, places[i]) ? cost : (struct cost){0};

        if (i + 1 < depth)
            add_calls(graph, call_at(graph, places[i + 1]), entry_of(places[i]), cost.count,
                      inclusive);
    }
}

static void gather_samples(struct callgrind *graph, const struct export *export,
                           const struct source *source)
{
    struct profile_options options = {.filter = export->options->filter, .key = KEY_NONE};
    struct profile *profile = profile_new(graph->trace, &options);

    profile->on_add = add_sample;
    profile->on_add_context = graph;
    source->feed(source, profile);
    profile_free(profile);
    log_note("samples count no calls: where a viewer shows calls, it shows the samples under them");
}

static int compare_spots(struct spot one, struct spot other)
{
    return order_of(one.object ? one.object->id + 1 : 0, other.object ? other.object->id + 1 : 0)
               ?: order_of(one.address, other.address);
}

static int compare_entries(const void *first, const void *second)
{
    const struct entry *one = first, *other = second;

    return order_of(one->function->id, other->function->id)
               ?: compare_spots(one->spot, other->spot) ?: compare_spots(one->target, other->target);
}

static struct position position_of(struct callgrind *graph, struct spot spot,
                                   const struct source_line *line)
{
    union map_value *path = map_slot(&graph->paths, spot.object->id, (uintptr_t)line->file);
    struct source_file found;

    if (!path->pointer) {
        const char *name = *line->file ? line->file : UNKNOWN_FILE;

        if (object_source_file(spot.object, spot.address, line->file, &found))
            name = found.path;
        path->pointer = (void *)pool_text(&graph->trace->pool, bytes_of_text(name));
    }
    return (struct position){path->pointer, line->line};
}

/* Inlined code has its own line. */
static struct position line_at(struct callgrind *graph, struct spot spot)
{
    struct source_line lines[MAX_INLINE_DEPTH];

    object_lines_at(spot.object, spot.address, lines);
    return position_of(graph, spot, &lines[0]);
}

/* A viewer tells functions apart by their file too, so each must always be given the same. */
static const char *file_of(struct callgrind *graph, struct spot spot)
{
    const struct place *place = spot_place(spot);
    union map_value *file = map_slot(&graph->files, place_function(place)->id, 0);

    if (!file->pointer) {
        struct source_line lines[MAX_INLINE_DEPTH];
        struct spot entry = entry_of(place);
        size_t depth = object_lines_at(entry.object, entry.address, lines);

        file->pointer = (void *)position_of(graph, entry, &lines[depth - 1]).file;
    }
    return file->pointer;
}

/* A name is written once, and then goes by its number. */
static void put_name(struct callgrind *graph, const char *key, enum name_kind kind,
                     const char *name)
{
    union map_value *number = map_slot(&graph->numbers, (uintptr_t)name, kind);
    bool is_new = !number->number;

    if (is_new)
        number->number = graph->numbers.count;
    fprintf(graph->out, "%s=(%" PRIu64 ")%s%s\n", key, number->number, is_new ? " " : "",
            is_new ? name : "");
}

static void put_cost(const struct callgrind *graph, struct cost cost)
{
    if (graph->has_samples)
        fprintf(graph->out, " %" PRIu64, cost.weight);
    fprintf(graph->out, " %" PRIu64 "\n", cost.count);
}

/* callgrind_annotate shortens the current file's path but not a callee's, so that is left out. */
static void put_callee(struct callgrind *graph, const struct entry *call, const char *file)
{
    const struct function *callee = place_function(spot_place(call->target));

    put_name(graph, "cob", NAME_OBJECT, callee->object->path);
    if (file_of(graph, call->target) != file)
        put_name(graph, "cfi", NAME_FILE, file_of(graph, call->target));
    put_name(graph, "cfn", NAME_FUNCTION, callee->name);
    fprintf(graph->out, "calls=%" PRIu64 " 0x%" PRIx64 " %u\n", call->calls, call->target.address,
            line_at(graph, call->target).line);
}

static void put_entries(struct callgrind *graph)
{
    const struct function *function = NULL;
    const char *own_file = NULL, *file = NULL;

    for (size_t i = 0; i < graph->entries.count; i++) {
        const struct entry *entry = &graph->entries.items[i];
        struct position position = line_at(graph, entry->spot);

        if (entry->function != function) {
            function = entry->function;
            file = own_file = file_of(graph, entry->spot);
            putc('\n', graph->out);
            put_name(graph, "ob", NAME_OBJECT, function->object->path);
            put_name(graph, "fl", NAME_FILE, file);
            put_name(graph, "fn", NAME_FUNCTION, function->name);
        }
        if (position.file != file) {
            file = position.file;
            put_name(graph, file == own_file ? "fe" : "fi", NAME_FILE, file);
        }
        if (entry->target.object)
            put_callee(graph, entry, file);
        fprintf(graph->out, "0x%" PRIx64 " %u", entry->spot.address, position.line);
        put_cost(graph, entry->cost);
    }
}

/* An event's short name has only letters and digits. */
static const char *short_name(struct pool *pool, const struct source *source)
{
    char *name = pool_alloc(pool, strlen(source->name) + 1), *end = name;

    for (const char *next = source->name; *next; next++) {
        if (isalpha((u8)*next) || (end > name && isdigit((u8)*next)))
            *end++ = *next;
    }
    return source->weighs_time ? "ns" : pool_printf(pool, "%s", *name ? name : "Events");
}

static void put_header(const struct callgrind *graph, const struct source *source)
{
    struct trace *trace = graph->trace;
    FILE *out = graph->out;

    fprintf(out, "# callgrind format\nversion: 1\ncreator: baretrace\ncmd: %s\n\ndesc: Event: %s\n",
            trace_command(trace), source->title);
    if (graph->has_samples)
        fputs("desc: Calls: not counted; each shows the samples under it\n", out);
    if (graph->gaps)
        fprintf(out, "desc: Gaps: %" PRIu64 "; what ran in them is not counted\n", graph->gaps);
    if (!trace_is_complete(trace))
        fputs("desc: Trace: incomplete\n", out);
    fputs("\npositions: instr line\n", out);
    if (graph->has_samples) {
        const char *name = short_name(&trace->pool, source);

        fprintf(out, "event: %s : %s\nevents: %s Samples\n", name, source->title, name);
    } else {
        fputs("events: Ir\n", out);
    }
    fputs("summary:", out);
    put_cost(graph, graph->total);
}

void export_callgrind(const struct export *export)
{
    struct source source = source_choose(export->trace, &export->options->filter);
    struct callgrind graph = {
        .out = export->out, .trace = export->trace, .has_samples = !source_is_pt(&source)};

    if (graph.has_samples)
        gather_samples(&graph, export, &source);
    else
        gather_path(&graph, export);
    array_sort(&graph.entries, compare_entries);
    put_header(&graph, &source);
    put_entries(&graph);
    fputs("\ntotals:", graph.out);
    put_cost(&graph, graph.total);

    free(graph.entries.items);
    free(graph.entry_indexes.entries);
    free(graph.call_starts.entries);
    free(graph.last_seen.entries);
    free(graph.numbers.entries);
    free(graph.paths.entries);
    free(graph.files.entries);
}
