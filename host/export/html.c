/*
 * One page with its script, its style and its data. web/report_model.js says what the data holds.
 */
#include "host/export/assets.h"
#include "host/export/export.h"
#include "host/export/html_code.h"
#include "host/report/info.h"
#include "host/report/processes.h"
#include "host/report/pt/profile.h"
#include "host/util/text.h"

#define TIME_SLOTS 400

/* The samples of one stack, thread and slot of time. */
struct cell {
    u32 node, thread, slot;
    struct cost cost;
};

struct page_data {
    struct json *json;
    struct profile *profile;
    ARRAY(struct cell) cells;
    struct map cell_indexes;
    u32 *places_in_order; /* for each node, its place in a walk of the tree */
    u32 walked;
};

static void add_to_cell(void *context, const struct trace_sample *sample, u32 node,
                        struct cost cost)
{
    struct page_data *data = context;
    u32 slot = profile_time_slot(data->profile, sample->time);
    union map_value *index = map_slot(&data->cell_indexes, node, (u64)sample->thread << 32 | slot);

    if (!index->number) {
        *array_push(&data->cells) =
            (struct cell){.node = node, .thread = sample->thread, .slot = slot};
        index->number = data->cells.count;
    }
    cost_add(&data->cells.items[index->number - 1].cost, cost);
}

static const char *kind_of(const struct label *label)
{
    if (!label->place)
        return "group";
    if (label->is_kernel)
        return "kernel";
    return label->place->object->times_run ? "program" : "library";
}

static void put_labels(struct json *json, const struct profile *profile)
{
    json_begin_array(json, "labels");
    for (size_t i = 0; i < profile->labels.count; i++) {
        const struct label *label = &profile->labels.items[i];

        json_begin_array(json, NULL);
        json_text(json, NULL, label->name);
        json_text(json, NULL, label->detail);
        json_text(json, NULL, kind_of(label));
        json_number(json, NULL, label->is_inlined);
        json_end_array(json);
    }
    json_end_array(json);
}

static bool put_node(void *context, const struct tree_step *step)
{
    struct page_data *data = context;

    data->places_in_order[step->node - data->profile->tree.nodes.items] = ++data->walked;
    json_number(data->json, NULL, step->depth);
    json_number(data->json, NULL, step->node->label);
    return true;
}

static void put_cells(const struct page_data *data)
{
    json_begin_array(data->json, "cells");
    for (size_t i = 0; i < data->cells.count; i++) {
        const struct cell *cell = &data->cells.items[i];
        u64 numbers[] = {data->places_in_order[cell->node], cell->thread, cell->slot,
                         cell->cost.count, cell->cost.weight};

        for (size_t j = 0; j < ARRAY_SIZE(numbers); j++)
            json_number(data->json, NULL, numbers[j]);
    }
    json_end_array(data->json);
}

static void put_source(struct json *json, const struct export *export, const struct source *source)
{
    struct profile_options options = options_with_programs_as_roots(export->trace, export->options);
    struct page_data data = {
        .json = json,
        .profile = profile_new(export->trace, &options),
    };

    data.profile->on_add = add_to_cell;
    data.profile->on_add_context = &data;
    data.profile->time_slots = TIME_SLOTS;
    source->feed(source, data.profile);
    profile_settle(data.profile);
    data.places_in_order = xcalloc(data.profile->tree.nodes.count, sizeof(u32));

    json_begin_object(json, NULL);
    json_text(json, "title", source->title);
    json_text(json, "unit", source->unit);
    json_bool(json, "modelled", source->is_modelled);
    json_number(json, "gaps", data.profile->gaps);
    json_bool(json, "midway", data.profile->joins_midway);
    json_bool(json, "timeless", trace_has_counts(export->trace) && source_is_pt(source));
    put_labels(json, data.profile);
    json_begin_array(json, "nodes");
    tree_walk(&data.profile->tree, &(struct tree_visitor){.enter = put_node}, &data);
    json_end_array(json);
    put_cells(&data);
    html_put_code(json, export, source);
    json_end_object(json);

    free(data.places_in_order);
    free(data.cells.items);
    free(data.cell_indexes.entries);
    profile_free(data.profile);
}

static void put_run(struct json *json, struct trace *trace)
{
    struct overview overview = overview_of(trace);

    json_number(json, "duration", run_duration_ns(trace));
    json_number(json, "lost", trace_account(trace).lost);
    json_bool(json, "complete", trace_is_complete(trace));
    json_begin_array(json, "facts");
    for (size_t i = 0; i < overview.facts.count; i++) {
        json_begin_array(json, NULL);
        json_text(json, NULL, overview.facts.items[i].label);
        json_text(json, NULL, overview.facts.items[i].text);
        json_end_array(json);
    }
    json_end_array(json);
    json_begin_object(json, "threads");
    for (size_t i = 0; i < trace->threads.count; i++) {
        u32 id = trace->threads.items[i].id;

        json_begin_array(json, pool_printf(&trace->pool, "%u", id));
        json_text(json, NULL, trace_thread_name(trace, id, UINT64_MAX));
        json_number(json, NULL, trace_process_of(trace, id));
        json_end_array(json);
    }
    json_end_object(json);
    free(overview.facts.items);
}

static void put_processes(struct json *json, struct trace *trace)
{
    process_rows rows = process_tree(trace);

    json_begin_array(json, "processes");
    for (const struct process_row *row = rows.items; row < rows.items + rows.count; row++) {
        json_begin_object(json, NULL);
        json_number(json, "id", row->process->id);
        json_number(json, "depth", row->depth);
        json_text(json, "command", phrase_for_commands(trace, row->process));
        json_text(json, "end", phrase_for_process_end(trace, row->process));
        json_end_object(json);
    }
    json_end_array(json);
    free(rows.items);
}

static void put_data(const struct export *export)
{
    struct json json = {.out = export->out, .compact = true};
    source_list sources = sources_of(export->trace, &export->options->filter);

    json_begin_object(&json, NULL);
    json_number(&json, "slots", TIME_SLOTS);
    json_bool(&json, "chargesInlined", export->options->inlining == INLINED_CHARGED);
    json_bool(&json, "filtered", filter_is_set(&export->options->filter));
    json_begin_array(&json, "sources");
    for (size_t i = 0; i < sources.count; i++)
        put_source(&json, export, &sources.items[i]);
    json_end_array(&json);
    put_run(&json, export->trace);
    put_processes(&json, export->trace);
    json_end_object(&json);
    free(sources.items);
}

void html_begin(FILE *out, const char *title)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
          "<link rel=\"icon\" href=\"data:,\">\n<title>",
          out);
    text_print_markup(out, title);
    fprintf(out, "</title>\n<style>\n%s</style>\n</head>\n<body>\n", report_css);
}

void export_html(const struct export *export)
{
    html_begin(export->out, export->title);
    fprintf(export->out, "%s<script id=\"data\" type=\"application/json\">", report_html);
    put_data(export);
    fprintf(export->out,
            "</script>\n<script type=\"module\">\n%s%s%s%s</script>\n</body>\n</html>\n",
            report_model_js, report_flame_js, report_code_js, report_js);
}
