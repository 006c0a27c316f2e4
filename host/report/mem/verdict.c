#include "host/report/mem/verdict.h"

#include <inttypes.h>

#include "host/util/text.h"

#define SMALL_PAGE (4 * KIB)
#define FEW_FIELDS 3

/* What counts as a clear pattern. The shares are percentages. */
#define LEAST_CROSSINGS   8
#define LEAST_CROSS_SHARE 20
#define NEARLY_ALL        90
#define MOST              75
#define HALF              50
#define LEAST_FALSE_SHARE 10
#define READ_ONLY_STORES  1
#define MOST_PARTS        64
#define SAMPLES_PER_PART  8

/* Whoever fills an object before others use it says nothing of its use. */
static struct group after_set_up(const struct group *object)
{
    const struct access *first = group_first(object);

    for (size_t i = 0; i < object->tally.samples; i++) {
        if (object->accesses[i]->cpu_node != first->cpu_node)
            return group_tail(object, i);
    }
    return *object;
}

/* An object that stays in the caches costs nothing, wherever it lies. */
static bool crosses_nodes_often(const struct group *use)
{
    u64 far = 0, crossings = 0;

    for_each_access(access, use) {
        bool is_far = access->remote || access_reaches_memory(access);

        far += is_far;
        crossings += access->remote || (is_far && access->home_node != NODE_UNKNOWN &&
                                        access->home_node != access->cpu_node);
    }
    return crossings >= LEAST_CROSSINGS && percent(crossings, far) >= LEAST_CROSS_SHARE;
}

/* Whether each stretch of the object is used from one node. `nodes` is by the CPU's node. */
static bool is_partitioned(const struct group *use, const group_list *nodes)
{
    const struct data_object *object = group_first(use)->object;
    u64 parts =
        MIN(MIN(use->tally.samples / SAMPLES_PER_PART, object->size / SMALL_PAGE), MOST_PARTS);
    u64 most[MOST_PARTS] = {0}, sum = 0;

    if (parts < nodes->count)
        return false;
    for (size_t i = 0; i < nodes->count; i++) {
        u64 counts[MOST_PARTS] = {0};

        for_each_access(access, &nodes->items[i]) {
            u64 part = MIN((access->address - object->start) / (object->size / parts), parts - 1);

            counts[part]++;
            most[part] = MAX(most[part], counts[part]);
        }
    }
    for (size_t part = 0; part < parts; part++)
        sum += most[part];
    return percent(sum, use->tally.samples) >= NEARLY_ALL;
}

static size_t count_writers(const group_list *nodes)
{
    size_t count = 0;

    for (size_t i = 0; i < nodes->count; i++)
        count += nodes->items[i].tally.stores != 0;
    return count;
}

static bool first_has(const group_list *parts, const struct group *whole, double share)
{
    return percent(parts->items[0].tally.samples, whole->tally.samples) >= share;
}

static struct verdict verdict_on_placement(struct pool *pool, const struct group *object)
{
    struct group use = after_set_up(object);

    if (!crosses_nodes_often(&use))
        return (struct verdict){0};

    group_list users = group_split(pool, &use, by_cpu_node, RANK_BY_SAMPLES);
    group_list homes = group_split(pool, &use, by_home_node, RANK_BY_SAMPLES);
    if (!users.count || !homes.count)
        return (struct verdict){0};

    unsigned user = group_first(users.items)->cpu_node, home = group_first(homes.items)->home_node;
    bool has_one_home = first_has(&homes, &use, MOST);

    if (first_has(&users, &use, NEARLY_ALL))
        return !has_one_home || home == user
                   ? (struct verdict){0}
                   : (struct verdict){"move",
                                      pool_printf(pool,
                                                  "allocated on node %u and used from node %u: "
                                                  "touch it first from node %u, or mbind it there",
                                                  home, user, user)};
    if (is_partitioned(&use, &users))
        return (struct verdict){"partition", "each node uses a part of its own, which lies "
                                             "elsewhere: let each thread touch its part first"};
    if (percent(use.tally.stores, use.tally.samples) <= READ_ONLY_STORES)
        return (struct verdict){
            "replicate",
            pool_printf(pool, "read-only and shared by %zu nodes: worth a copy on each node",
                        users.count)};
    if (count_writers(&users) > 1 && has_one_home && group_first(object)->object->size > SMALL_PAGE)
        return (struct verdict){
            "interleave", pool_printf(pool,
                                      "written from %zu nodes and allocated on node %u: worth "
                                      "interleaving, with mbind and MPOL_INTERLEAVE",
                                      count_writers(&users), home)};
    return (struct verdict){0};
}

/* The share of the object's samples or latency that is in falsely shared lines, and the hottest. */
static double false_share(const struct group *object, const shared_line_list *lines,
                          const struct shared_line **hottest)
{
    u64 samples = 0, latency = 0;

    for (size_t i = 0; i < lines->count && lines->items[i].sharing == SHARING_FALSE; i++) {
        const group_list *uses = &lines->items[i].uses;

        for (const struct group *use = uses->items; use < uses->items + uses->count; use++) {
            if (group_first(use)->object != group_first(object)->object)
                continue;
            *hottest = *hottest ?: &lines->items[i];
            samples += use->tally.samples;
            latency += use->tally.latency;
        }
    }
    return MAX(percent(samples, object->tally.samples), percent(latency, object->tally.latency));
}

/* " (a.x, a.y)": the hottest fields in the line; "" where none is known. */
static const char *list_fields(struct pool *pool, const struct shared_line *line)
{
    group_list fields = group_split(pool, &line->group, by_field, RANK_BY_SAMPLES);
    const char *text = "";

    for (size_t i = 0; i < MIN(fields.count, FEW_FIELDS); i++)
        text = pool_printf(pool, "%s%s%s", text, i ? ", " : " (",
                           group_first(&fields.items[i])->field->name);
    return pool_printf(pool, "%s%s%s", text, fields.count > FEW_FIELDS ? ", ..." : "",
                       *text ? ")" : "");
}

struct verdict verdict_on(struct pool *pool, const struct group *object,
                          const shared_line_list *lines)
{
    const struct shared_line *line = NULL;
    struct verdict placement = verdict_on_placement(pool, object);
    double share = false_share(object, lines, &line);
    u64 start = group_first(object)->object->start;

    /* No node suits lines that two of them fight over. */
    if (!line || share < (placement.key ? HALF : LEAST_FALSE_SHARE))
        return placement;
    return (struct verdict){
        "pad",
        pool_printf(pool,
                    "false sharing: %" PRIu64 " threads use different bytes of the cache "
                    "line at offset %" PRIu64 "%s; give each thread's data a line of its own",
                    line->group.tally.threads, MAX(line->address, start) - start,
                    list_fields(pool, line))};
}
