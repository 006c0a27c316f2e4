/*
 * Most addresses get code only once, and it does no harm to have that there from the start. So a
 * space needs a new image only when code replaces other code, and only for the addresses concerned.
 */
#include "host/trace/pt/generated.h"

#include "host/trace/pt/packets.h"

struct load {
    struct code_range range;
    u64 time;
    u64 cluster; /* the start of the loads that overlap it, directly or through others */
};

typedef ARRAY(struct load) load_list;
typedef ARRAY(struct code_range) range_list;

struct version {
    u64 since;
    const struct code_ranges *contested; /* made on first use */
};

struct plan {
    size_t load_count;
    const struct code_ranges *settled;
    load_list contested; /* by cluster, then by time */
    ARRAY(struct version) versions;
};

static struct code_range range_of(struct generated_code *generated, struct jit_code *code)
{
    union map_value *sizes = map_slot(&generated->ranges, (uintptr_t)code, 0);

    if (!sizes->pointer)
        sizes->pointer = pool_alloc(&generated->trace->pool, code->size);
    return (struct code_range){.start = code->start,
                               .size = code->size,
                               .object = jit_object(generated->trace, code),
                               .object_address = code->start,
                               .bytes = code->bytes.data,
                               .instruction_sizes = sizes->pointer};
}

static size_t count_loads(const struct trace *trace, const struct space *space)
{
    size_t count = 0;

    for (; space; space = space->original) {
        const jit_code_list *codes = jit_dumped_in(trace, space);

        count += codes ? codes->count : 0;
    }
    return count;
}

static load_list list_loads(struct generated_code *generated, const struct space *space)
{
    load_list loads = {0};

    for (u64 until = UINT64_MAX; space; until = space->born, space = space->original) {
        const jit_code_list *codes = jit_dumped_in(generated->trace, space);

        for (size_t i = 0; codes && i < codes->count; i++) {
            struct jit_code *code = codes->items[i];

            if (code->time <= until)
                *array_push(&loads) =
                    (struct load){.range = range_of(generated, code), .time = code->time};
        }
    }
    return loads;
}

static const struct code_ranges *keep_ranges(struct pool *pool, range_list *list)
{
    struct code_ranges *kept = pool_alloc(pool, sizeof(*kept));
    struct bytes bytes = {(const u8 *)list->items, list->count * sizeof(*list->items)};

    *kept = (struct code_ranges){(const void *)pool_bytes(pool, bytes).data, list->count};
    free(list->items);
    return kept;
}

static int compare_loads(const void *first, const void *second)
{
    const struct load *one = first, *other = second;

    return order_of(one->cluster, other->cluster) ?: order_of(one->time, other->time);
}

static int compare_versions(const void *first, const void *second)
{
    return order_of(((const struct version *)first)->since,
                    ((const struct version *)second)->since);
}

static size_t end_of_cluster(const load_list *loads, size_t first)
{
    size_t end = first;

    while (end < loads->count && loads->items[end].cluster == loads->items[first].cluster)
        end++;
    return end;
}

static void sort_into_clusters(load_list *loads)
{
    u64 cluster = 0, reach = 0;

    ranges_sort(loads);
    for (size_t i = 0; i < loads->count; i++) {
        const struct code_range *range = &loads->items[i].range;

        if (range->start >= reach)
            cluster = range->start;
        loads->items[i].cluster = cluster;
        reach = MAX(reach, range->start + range->size);
    }
    array_sort(loads, compare_loads);
}

static void make_plan(struct generated_code *generated, struct plan *plan,
                      const struct space *space)
{
    load_list loads = list_loads(generated, space);
    range_list settled = {0};

    sort_into_clusters(&loads);
    plan->contested.count = plan->versions.count = 0;
    *array_push(&plan->versions) = (struct version){0};
    for (size_t first = 0, end; first < loads.count; first = end) {
        end = end_of_cluster(&loads, first);
        if (end == first + 1) {
            *array_push(&settled) = loads.items[first].range;
            continue;
        }
        for (size_t i = first; i < end; i++) {
            *array_push(&plan->contested) = loads.items[i];
            if (i != first)
                *array_push(&plan->versions) = (struct version){.since = loads.items[i].time};
        }
    }
    array_sort(&plan->versions, compare_versions);
    plan->settled = keep_ranges(&generated->trace->pool, &settled);
    free(loads.items);
}

static void add_if_free(range_list *ranges, const struct code_range *range)
{
    size_t at = count_since(ranges, range->start);

    if (at && range->start - ranges->items[at - 1].start < ranges->items[at - 1].size)
        return;
    if (at < ranges->count && ranges->items[at].start - range->start < range->size)
        return;
    *array_insert(ranges, at) = *range;
}

/* In each cluster the latest code wins, and what is yet to come takes any room that is left. */
static const struct code_ranges *contested_at(struct pool *pool, const load_list *loads, u64 time)
{
    range_list ranges = {0};

    for (size_t first = 0, end; first < loads->count; first = end) {
        size_t future = first;

        end = end_of_cluster(loads, first);
        while (future < end && loads->items[future].time <= time)
            future++;
        for (size_t i = future; i > first; i--)
            add_if_free(&ranges, &loads->items[i - 1].range);
        for (size_t i = future; i < end; i++)
            add_if_free(&ranges, &loads->items[i].range);
    }
    return keep_ranges(pool, &ranges);
}

static bool seek_time(void *time, size_t offset, const struct pt_packet *packet)
{
    (void)offset;
    if (packet->type == ppt_tsc)
        *(u64 *)time = packet->payload.tsc.tsc;
    return packet->type != ppt_tsc && packet->type != ppt_psbend;
}

/*
 * A chunk has one image. A write to a jitdump ends the slice, so its last chunk goes by its start.
 * Any other goes by its end: new code runs at once, and what it replaces has long been dead.
 */
static u64 time_of_chunk(const struct pt_chunk *chunk)
{
    struct bytes next_psb = {chunk->bytes.data + chunk->bytes.size, chunk->overlap};
    u64 time = chunk->time;

    if (chunk->bytes.size)
        pt_each_packet(chunk->overlap ? next_psb : chunk->bytes, seek_time, &time);
    return pt_full_time(chunk, time);
}

const struct code_image *generated_code_add(struct generated_code *generated,
                                            const struct code_image *files,
                                            const struct pt_chunk *chunk)
{
    struct trace *trace = generated->trace;
    size_t load_count = trace->jit.count ? count_loads(trace, chunk->space) : 0;

    if (!load_count)
        return files;

    /* A trace that is being followed gains loads. */
    struct plan *plan = map_block(&generated->plans, chunk->space->id, 0, sizeof(*plan));
    if (plan->load_count != load_count)
        make_plan(generated, plan, chunk->space);
    plan->load_count = load_count;

    struct version *version =
        &plan->versions.items[count_since(&plan->versions, time_of_chunk(chunk)) - 1];
    if (!version->contested)
        version->contested = contested_at(&trace->pool, &plan->contested, version->since);

    union map_value *slot =
        map_slot(&generated->images, (uintptr_t)files, (uintptr_t)version->contested);
    if (!slot->pointer) {
        struct code_image *image = slot->pointer = pool_alloc(&trace->pool, sizeof(*image));

        *image = *files;
        image->settled = *plan->settled;
        image->contested = *version->contested;
    }
    return slot->pointer;
}

void generated_code_release(struct generated_code *generated)
{
    for (size_t i = 0; i < generated->plans.capacity; i++) {
        struct plan *plan = generated->plans.entries[i].value.pointer;

        if (plan) {
            free(plan->contested.items);
            free(plan->versions.items);
            free(plan);
        }
    }
    free(generated->plans.entries);
    free(generated->ranges.entries);
    free(generated->images.entries);
}
