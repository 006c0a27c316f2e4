#include <inttypes.h>

#include "host/report/info.h"
#include "host/report/mem/timeline.h"
#include "host/report/mem/views.h"

/* So that the size follows from the options, and not from the length of the run. */
#define DETAILED_OBJECTS 100
#define MOST_DETAILS     64

struct writing {
    struct json *json;
    struct mem_analysis *analysis;
    struct trace *trace;
    struct pool *pool;
};

/* Adds to a group's tally what says which group it is. */
typedef void describer(const struct writing *out, const struct group *group);

static void put_tally(struct json *json, const struct tally *tally)
{
    json_number(json, "samples", tally->samples);
    json_number(json, "loads", tally->loads);
    json_number(json, "stores", tally->stores);
    json_number(json, "dram", tally->dram);
    json_number(json, "remote", tally->remote);
    json_number(json, "latency", tally->latency);
    json_real(json, "mean_latency", tally_mean_latency(tally));
    json_number(json, "threads", tally->threads);
}

static void put_groups(const struct writing *out, const char *key, group_list groups, u64 most,
                       describer *describe)
{
    json_begin_array(out->json, key);
    for (size_t i = 0; i < MIN(groups.count, most); i++) {
        json_begin_object(out->json, NULL);
        describe(out, &groups.items[i]);
        put_tally(out->json, &groups.items[i].tally);
        json_end_object(out->json);
    }
    json_end_array(out->json);
}

static void put_ranked(const struct writing *out, const char *key, const struct group *whole,
                       group_by *by, u64 most, describer *describe)
{
    put_groups(out, key, mem_split(out->analysis, whole, by), most, describe);
}

static void put_address(const struct writing *out, u64 address)
{
    /* As text, since JSON's readers round numbers past 2^53. */
    json_text(out->json, "address", pool_printf(out->pool, "%#" PRIx64, address));
}

static void put_frame(const struct writing *out, const struct source_frame *frame)
{
    json_text(out->json, "name", frame->function->name);
    json_text(out->json, "where", mem_where(out->pool, frame));
}

static void describe_site(const struct writing *out, const struct group *group)
{
    const struct allocation_site *site = group_first(group)->object->stack->site;

    json_text(out->json, "name", site->frame->function->name);
    json_text(out->json, "where", mem_site_where(out->pool, site));
    json_number(out->json, "allocations", site->allocations);
    json_number(out->json, "bytes", site->bytes);
}

static void describe_field(const struct writing *out, const struct group *group)
{
    json_text(out->json, "name", group_first(group)->field->name);
    json_number(out->json, "offset", group_first(group)->field->offset);
}

static void describe_function(const struct writing *out, const struct group *group)
{
    const struct function *function = place_function(group_first(group)->place);

    json_text(out->json, "name", function->name);
    json_text(out->json, "where", function->object->name);
}

static void describe_code(const struct writing *out, const struct group *group)
{
    put_frame(out, group_first(group)->place->frames);
}

static void describe_source(const struct writing *out, const struct group *group)
{
    json_text(out->json, "source", data_source_names[group_first(group)->source].key);
    json_text(out->json, "name", data_source_names[group_first(group)->source].phrase);
}

static void describe_tlb(const struct writing *out, const struct group *group)
{
    json_text(out->json, "result", tlb_result_names[group_first(group)->tlb].key);
    json_text(out->json, "name", tlb_result_names[group_first(group)->tlb].phrase);
}

static void describe_nodes(const struct writing *out, const struct group *group)
{
    json_number(out->json, "from", group_first(group)->cpu_node);
    json_number(out->json, "to", group_first(group)->home_node);
}

static void name_object(const struct writing *out, const struct group *group)
{
    json_number(out->json, "rank", mem_object_of(out->analysis, group_first(group))->rank);
    json_text(out->json, "name", group_first(group)->object->name);
}

static void describe_use(const struct writing *out, const struct group *group)
{
    const struct access *access = group_first(group);

    json_number(out->json, "offset", access->address % CACHE_LINE_SIZE);
    json_number(out->json, "thread", access->thread);
    name_object(out, group);
    json_number(out->json, "offset_in_object", access->address - access->object->start);
    json_text(out->json, "field", access->field ? access->field->name : NULL);
    json_text(out->json, "function", access->place->frames->function->name);
    json_text(out->json, "where", mem_where(out->pool, access->place->frames));
}

static void name_thread(const struct writing *out, const struct group *group)
{
    group_list nodes = group_split(out->pool, group, by_cpu_node, RANK_BY_KEY);
    u32 thread = group_first(group)->thread;

    json_number(out->json, "id", thread);
    json_number(out->json, "pid", trace_process_of(out->trace, thread));
    json_text(out->json, "name", trace_thread_name(out->trace, thread, UINT64_MAX));
    json_begin_array(out->json, "nodes");
    for (size_t i = 0; i < nodes.count; i++)
        json_number(out->json, NULL, group_first(&nodes.items[i])->cpu_node);
    json_end_array(out->json);
}

static void describe_thread(const struct writing *out, const struct group *group)
{
    name_thread(out, group);
    put_ranked(out, "objects", group, by_object, MOST_DETAILS, name_object);
}

static void put_track(struct json *json, const char *key, const u32 *counts)
{
    bool was_compact = json->compact;

    json_begin_array(json, key);
    json->compact = true;
    for (size_t slot = 0; slot < TIMELINE_SLOTS; slot++)
        json_number(json, NULL, counts[slot]);
    json_end_array(json);
    json->compact = was_compact;
}

static void describe_user(const struct writing *out, const struct group *group)
{
    struct timeline timeline =
        timeline_of(group, &mem_object_of(out->analysis, group_first(group))->group);

    name_thread(out, group);
    json_begin_object(out->json, "timeline");
    put_track(out->json, "loads", timeline.loads);
    put_track(out->json, "stores", timeline.stores);
    put_track(out->json, "remote", timeline.remote);
    json_end_object(out->json);
}

static void put_breakdowns(const struct writing *out, const struct group *whole)
{
    put_groups(out, "sources", group_split(out->pool, whole, by_source, RANK_BY_KEY), UINT64_MAX,
               describe_source);
    put_groups(out, "tlb", group_split(out->pool, whole, by_tlb, RANK_BY_KEY), UINT64_MAX,
               describe_tlb);
    put_groups(out, "nodes", group_split(out->pool, whole, by_node_pair, RANK_BY_KEY), UINT64_MAX,
               describe_nodes);
}

static void put_stack(const struct writing *out, const struct allocation_stack *stack)
{
    json_begin_array(out->json, "stack");
    for (size_t i = 0; stack && i < stack->depth; i++) {
        for (size_t j = 0; j < stack->places[i]->depth; j++) {
            json_begin_object(out->json, NULL);
            put_frame(out, &stack->places[i]->frames[j]);
            json_end_object(out->json);
        }
    }
    json_end_array(out->json);
}

static void put_time(const struct writing *out, const char *key, u64 time)
{
    if (time)
        json_number(out->json, key, trace_ns(out->trace, time));
    else
        json_text(out->json, key, NULL);
}

static void put_object(const struct writing *out, const struct mem_object *object, bool in_detail)
{
    const struct data_object *data = object->data;
    struct json *json = out->json;

    json_begin_object(json, NULL);
    name_object(out, &object->group);
    json_text(json, "kind", data_kind_name(data->kind));
    json_text(json, "where", mem_object_where(out->pool, data));
    json_number(json, "pid", data->space->process);
    json_text(json, "program", space_program_name(data->space));
    put_address(out, data->start);
    json_number(json, "size", data->size);
    put_tally(json, &object->group.tally);
    json_text(json, "verdict", object->verdict.key);
    json_text(json, "advice", object->verdict.text);
    json_number(json, "allocated_by", data->thread);
    put_time(out, "allocated_ns", data->born);
    put_time(out, "freed_ns", data->died);
    put_time(out, "first_sample_ns", group_first(&object->group)->time);
    put_time(out, "last_sample_ns", group_last(&object->group)->time);
    if (in_detail) {
        put_stack(out, data->stack);
        put_ranked(out, "users", &object->group, by_thread, MOST_DETAILS, describe_user);
        put_ranked(out, "fields", &object->group, by_field, MOST_DETAILS, describe_field);
        put_ranked(out, "code", &object->group, by_line, MOST_DETAILS, describe_code);
        put_breakdowns(out, &object->group);
    }
    json_end_object(json);
}

static void put_objects(const struct writing *out, const struct mem_view *view)
{
    json_begin_array(out->json, "objects");
    if (view->object)
        put_object(out, view->object, true);
    for (size_t i = 0; !view->object && i < MIN(out->analysis->objects.count, view->most_rows); i++)
        put_object(out, &out->analysis->objects.items[i], i < DETAILED_OBJECTS);
    json_end_array(out->json);
}

static void put_lines(const struct writing *out, u64 most)
{
    json_begin_array(out->json, "shared_lines");
    for (size_t i = 0; i < MIN(out->analysis->lines.count, most); i++) {
        const struct shared_line *line = &out->analysis->lines.items[i];

        json_begin_object(out->json, NULL);
        put_address(out, line->address);
        json_text(out->json, "sharing", sharing_name(line->sharing));
        put_tally(out->json, &line->group.tally);
        put_groups(out, "uses", line->uses, MOST_DETAILS, describe_use);
        json_end_object(out->json);
    }
    json_end_array(out->json);
}

static void put_fetches(const struct writing *out, u64 most)
{
    struct json *json = out->json;

    json_begin_array(json, "fetches");
    for (size_t i = 0; i < MIN(out->analysis->fetches.count, most); i++) {
        const struct fetch_row *row = &out->analysis->fetches.items[i];

        json_begin_object(json, NULL);
        json_text(json, "name", row->function->name);
        json_text(json, "where", row->function->object->name);
        json_number(json, "samples", row->samples);
        if (out->analysis->knows_fetch_cache_misses)
            json_number(json, "l1_misses", row->cache_misses);
        else
            json_text(json, "l1_misses", NULL);
        json_number(json, "l2_misses", row->l2_misses);
        json_number(json, "l1_tlb_misses", row->l1_tlb_misses);
        json_number(json, "l2_tlb_misses", row->l2_tlb_misses);
        json_number(json, "latency", row->latency);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_run(const struct writing *out)
{
    const struct mem_analysis *analysis = out->analysis;
    struct account account = trace_account(out->trace);
    struct json *json = out->json;

    json_text(json, "command", trace_command(out->trace));
    json_bool(json, "complete", trace_is_complete(out->trace));
    json_number(json, "space_count", out->trace->spaces.all.count);
    json_bool(json, "modelled", analysis->is_modelled);
    json_number(json, "node_count", out->trace->run.node_count);
    account_to_json(json, &account);
    json_number(json, "ops_in_kernel", analysis->ops_in_kernel);
    json_number(json, "ops_without_access", analysis->ops_without_access);
    json_number(json, "fetches_in_kernel", analysis->fetches_in_kernel);
    json_number(json, "heap_blocks", analysis->heap_blocks);
    json_number(json, "object_count", analysis->objects.count);
    json_begin_object(json, "accesses");
    put_tally(json, &analysis->all.tally);
    json_end_object(json);
    json_begin_array(json, "cautions");
    for (size_t i = 0; i < analysis->cautions.count; i++)
        json_text(json, NULL, analysis->cautions.items[i]);
    json_end_array(json);
}

void mem_print_json(struct json *json, const struct mem_view *view)
{
    struct mem_analysis *analysis = view->analysis;
    const struct writing out = {json, analysis, analysis->trace, &analysis->pool};

    json_begin_object(json, NULL);
    put_run(&out);
    put_objects(&out, view);
    put_ranked(&out, "sites", &analysis->all, by_site, view->most_rows, describe_site);
    put_ranked(&out, "fields", &analysis->all, by_field, view->most_rows, describe_field);
    put_ranked(&out, "functions", &analysis->all, by_function, view->most_rows, describe_function);
    put_ranked(&out, "threads", &analysis->all, by_thread, view->most_rows, describe_thread);
    put_breakdowns(&out, &analysis->all);
    put_lines(&out, view->most_rows);
    put_fetches(&out, view->most_rows);
    json_end_object(json);
}
