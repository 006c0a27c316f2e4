#include "host/report/mem/analysis.h"

#include <inttypes.h>

#include "host/report/mem/updates.h"
#include "host/util/log.h"
#include "host/util/path.h"
#include "host/util/quantity.h"
#include "host/util/suggest.h"
#include "host/util/text.h"

#define FEW_ACCESSES 100

struct collection {
    struct mem_analysis *analysis;
    const struct filter *filter;
    struct lifetimes *lifetimes;
    struct fields fields;
    struct map fetch_indexes;
};

static const struct place *place_at(struct trace *trace, const struct trace_sample *sample,
                                    u64 address)
{
    return trace_place(trace, sample->thread, address, sample->time) ?: trace_unknown_place(trace);
}

static void take_op(struct collection *collection, const struct trace_sample *sample,
                    const struct sampled_op *op)
{
    struct mem_analysis *analysis = collection->analysis;
    struct trace *trace = analysis->trace;

    /* The kernel reaches the program's data only by addresses of its own. */
    if (op->rip >= KERNEL_HALF_START || op->linear >= KERNEL_HALF_START) {
        analysis->ops_in_kernel++;
        return;
    }
    if (!op->has_linear) {
        analysis->ops_without_access++;
        return;
    }

    const struct place *place = place_at(trace, sample, op->rip);
    const struct data_object *object = lifetimes_find(collection->lifetimes, sample, op->linear);

    *array_push(&analysis->accesses) = (struct access){
        .time = sample->time,
        .address = op->linear,
        .place = place,
        .object = object,
        .field = fields_find(&collection->fields, object, place, op->linear),
        .thread = sample->thread,
        .cpu_node = ibs_node_of_cpu(trace, sample->cpu),
        .home_node = op->has_physical ? ibs_node_of_memory(trace, &analysis->setup, op->physical)
                                      : NODE_UNKNOWN,
        .latency = op->latency,
        .width = op->width,
        .source = (u8)op->source,
        .tlb = (u8)op->tlb,
        .load = op->load,
        .store = op->store,
        .remote = op->remote,
    };
}

static void take_fetch(struct collection *collection, const struct trace_sample *sample,
                       const struct ibs_fetch *fetch)
{
    struct mem_analysis *analysis = collection->analysis;

    if (fetch->linear >= KERNEL_HALF_START) {
        analysis->fetches_in_kernel++;
        return;
    }

    const struct function *function =
        place_function(place_at(analysis->trace, sample, fetch->linear));
    union map_value *index = map_slot(&collection->fetch_indexes, function->id, 0);

    if (!index->number) {
        array_push(&analysis->fetches)->function = function;
        index->number = analysis->fetches.count;
    }

    struct fetch_row *row = &analysis->fetches.items[index->number - 1];
    row->samples++;
    row->cache_misses += fetch->cache_miss;
    row->l2_misses += fetch->l2_miss;
    row->l1_tlb_misses += fetch->tlb != TLB_L1_HIT;
    row->l2_tlb_misses += fetch->tlb == TLB_MISS;
    row->latency += fetch->latency;
    analysis->knows_fetch_cache_misses = fetch->knows_cache_miss;
}

static void take_sample(void *context, const struct trace_sample *sample)
{
    struct collection *collection = context;
    struct trace *trace = collection->analysis->trace;
    struct sampled_op op;
    struct ibs_fetch fetch;

    lifetimes_take(collection->lifetimes, sample);
    if (!filter_accepts(collection->filter, trace, sample))
        return;
    if (event_has_accesses(&trace->events[sample->event]) && trace_sampled_op(trace, sample, &op))
        take_op(collection, sample, &op);
    else if (trace_ibs_fetch(trace, sample, &fetch))
        take_fetch(collection, sample, &fetch);
}

static int compare_fetches(const void *first, const void *second)
{
    const struct fetch_row *one = first, *other = second;

    return order_of(other->samples, one->samples)
               ?: order_of(one->function->id, other->function->id);
}

struct mem_object *mem_object_of(const struct mem_analysis *analysis, const struct access *access)
{
    u64 rank = map_get(&analysis->object_indexes, (uintptr_t)access->object, 0).number;

    return rank ? &analysis->objects.items[rank - 1] : NULL;
}

static void rank_objects(struct mem_analysis *analysis)
{
    group_list groups = mem_split(analysis, &analysis->all, by_object);

    for (size_t i = 0; i < groups.count; i++) {
        const struct group *group = &groups.items[i];
        const struct data_object *data = group_first(group)->object;

        *array_push(&analysis->objects) = (struct mem_object){
            i + 1, data, *group, verdict_on(&analysis->pool, group, &analysis->lines)};
        map_slot(&analysis->object_indexes, (uintptr_t)data, 0)->number = i + 1;
    }
}

static void list_cautions(struct mem_analysis *analysis, const struct filter *filter)
{
    const struct ibs_message *asked = &analysis->setup.asked;
    sentences *cautions = &analysis->cautions;
    u64 lost_hits = 0;

    for (size_t i = 0; i < MAX_EVENTS; i++) {
        if (analysis->trace->events[i].kind == EVENT_PROBE)
            lost_hits += event_account(&analysis->trace->events[i]).lost;
    }
    if (lost_hits)
        *array_push(cautions) = pool_printf(
            &analysis->pool,
            "%s record%s of allocations and frees went missing, so some samples may be charged to "
            "the wrong object; record again with a larger --buffer",
            grouped(lost_hits).text, plural(lost_hits));
    if (!analysis->samples_accesses)
        return;
    if (!asked->tracks_heap)
        *array_push(cautions) = "heap blocks were not tracked, so the heap is not divided up";
    else if (!analysis->heap_blocks)
        *array_push(cautions) =
            "no call to malloc was seen; if the program is stripped and static, "
            "or has its own allocator, its heap is not divided up";
    if (asked->sources || asked->l3_misses_only)
        *array_push(cautions) = "only some data sources were recorded, and shares are of those";
    if (analysis->all.tally.samples < FEW_ACCESSES && !filter_is_set(filter))
        *array_push(cautions) = "there are few samples; record again with a shorter period: --mem "
                                "-c N, or --ibs=period=N";
    if (analysis->samples_them_apart)
        *array_push(cautions) = "Intel samples loads and stores apart, and follows only a part of "
                                "the loads: compare loads with loads, and stores with stores";
}

struct mem_analysis *mem_analyse(struct trace *trace, const struct filter *filter,
                                 enum ranking ranking)
{
    struct mem_analysis *analysis = xcalloc(1, sizeof(*analysis));
    struct collection collection = {analysis, filter, lifetimes_new(trace), {.trace = trace}, {0}};

    analysis->trace = trace;
    analysis->ranking = ranking;
    analysis->setup = ibs_setup_of(trace);
    analysis->is_modelled = trace->pmu == PMU_EMULATED;
    for (size_t i = 0; i < MAX_EVENTS; i++) {
        const struct trace_event *event = &trace->events[i];

        analysis->samples_accesses |= event_has_accesses(event);
        analysis->samples_them_apart |= event_has_accesses(event) && event->kind == EVENT_COUNTER;
    }
    trace_each_sample_by_time(trace, take_sample, &collection);
    analysis->heap_blocks = lifetimes_block_count(collection.lifetimes);
    lifetimes_free(collection.lifetimes);
    fields_release(&collection.fields);
    free(collection.fetch_indexes.entries);

    if (analysis->samples_them_apart) {
        size_t sampled = analysis->accesses.count;

        analysis->accesses.count = merge_updates(analysis->accesses.items, sampled);
        analysis->merged_stores = sampled - analysis->accesses.count;
    }
    analysis->all = group_of(&analysis->pool, analysis->accesses.items, analysis->accesses.count);
    analysis->lines = shared_lines_of(&analysis->pool, &analysis->all);
    array_sort(&analysis->fetches, compare_fetches);
    rank_objects(analysis);
    list_cautions(analysis, filter);
    return analysis;
}

void mem_analysis_free(struct mem_analysis *analysis)
{
    free(analysis->setup.memory.items);
    free(analysis->objects.items);
    free(analysis->lines.items);
    free(analysis->fetches.items);
    free(analysis->cautions.items);
    free(analysis->accesses.items);
    free(analysis->object_indexes.entries);
    pool_release(&analysis->pool);
    free(analysis);
}

group_list mem_split(struct mem_analysis *analysis, const struct group *whole, group_by *by)
{
    return group_split(&analysis->pool, whole, by, analysis->ranking);
}

const struct mem_object *mem_object_named(const struct mem_analysis *analysis, const char *name)
{
    struct suggestion suggestion = {.typed = name};
    u64 number = 0;
    bool is_number = parse_number(name + (*name == '#'), &number);

    for (size_t i = 0; i < analysis->objects.count; i++) {
        const struct mem_object *object = &analysis->objects.items[i];

        if (is_number ? number == object->rank || number - object->data->start < object->data->size
                      : !strcmp(name, object->data->name))
            return object;
        suggestion_offer(&suggestion, object->data->name);
    }
    if (suggestion.best && !is_number)
        fail("--object %s: no sampled object has that name; did you mean %s?", name,
             suggestion.best);
    fail(
        "--object %s: no sampled object has that rank, name or address; `baretrace mem` lists them",
        name);
}

const char *mem_where(struct pool *pool, const struct source_frame *frame)
{
    return frame->file ? pool_printf(pool, "%s:%u", path_last_part(frame->file), frame->line)
                       : frame->function->object->name;
}

const char *mem_site_where(struct pool *pool, const struct allocation_site *site)
{
    if (site->frame->file)
        return mem_where(pool, site->frame);
    return pool_printf(pool, "%s+%#" PRIx64, site->place->object->name, site->place->address);
}

const char *mem_object_process(struct mem_analysis *analysis, const struct data_object *object)
{
    return pool_printf(&analysis->pool, "%s/%u", space_program_name(object->space),
                       object->space->process);
}

const char *mem_object_where(struct pool *pool, const struct data_object *object)
{
    if (object->file)
        return object->file;
    return object->stack ? mem_site_where(pool, object->stack->site) : "";
}
