#include "host/report/mem/groups.h"

static bool is_from_dram(const struct access *access)
{
    return access->source == DATA_SOURCE_DRAM || access->source == DATA_SOURCE_REMOTE_DRAM;
}

bool access_reaches_memory(const struct access *access)
{
    return is_from_dram(access) || access->source == DATA_SOURCE_SLOW_MEMORY ||
           access->source == DATA_SOURCE_STORE_MISS || access->source == DATA_SOURCE_STORE_L1_MISS;
}

double tally_mean_latency(const struct tally *tally)
{
    return tally->misses ? (double)tally->latency / (double)tally->misses : 0;
}

static bool keyed(struct group_key *key, u64 first, u64 second)
{
    *key = (struct group_key){first, second};
    return true;
}

bool by_object(const struct access *access, struct group_key *key)
{
    return access->object && keyed(key, (uintptr_t)access->object, 0);
}

bool by_site(const struct access *access, struct group_key *key)
{
    return access->object && access->object->stack &&
           keyed(key, (uintptr_t)access->object->stack->site, 0);
}

bool by_field(const struct access *access, struct group_key *key)
{
    return access->field && keyed(key, (uintptr_t)access->field, 0);
}

bool by_function(const struct access *access, struct group_key *key)
{
    return keyed(key, place_function(access->place)->id, 0);
}

bool by_line(const struct access *access, struct group_key *key)
{
    const struct source_frame *frame = access->place->frames;

    return keyed(key, (u64)frame->function->id << 32 | frame->line, (uintptr_t)frame->file);
}

bool by_thread(const struct access *access, struct group_key *key)
{
    return keyed(key, access->thread, 0);
}

bool by_source(const struct access *access, struct group_key *key)
{
    return keyed(key, access->source, 0);
}

bool by_tlb(const struct access *access, struct group_key *key)
{
    return keyed(key, access->tlb, 0);
}

bool by_cpu_node(const struct access *access, struct group_key *key)
{
    return access->cpu_node != NODE_UNKNOWN && keyed(key, access->cpu_node, 0);
}

bool by_home_node(const struct access *access, struct group_key *key)
{
    return access->home_node != NODE_UNKNOWN && keyed(key, access->home_node, 0);
}

bool by_node_pair(const struct access *access, struct group_key *key)
{
    return access_reaches_memory(access) && access->cpu_node != NODE_UNKNOWN &&
           access->home_node != NODE_UNKNOWN && keyed(key, access->cpu_node, access->home_node);
}

bool by_cache_line(const struct access *access, struct group_key *key)
{
    return access->object &&
           keyed(key, access->address / CACHE_LINE_SIZE, access->object->space->id);
}

static struct group tallied(const struct access **accesses, size_t count)
{
    struct group group = {accesses, {.samples = count}};
    struct tally *tally = &group.tally;
    struct map other_threads = {0};

    for_each_access(access, &group) {
        tally->loads += access->load;
        tally->stores += access->store;
        tally->dram += is_from_dram(access);
        tally->remote += access->remote;
        tally->misses += access->latency != 0;
        tally->latency += access->latency;
        if (access->thread != accesses[0]->thread)
            map_slot(&other_threads, access->thread, 0)->number = 1;
    }
    tally->threads = (count != 0) + other_threads.count;
    free(other_threads.entries);
    return group;
}

struct group group_of(struct pool *pool, const struct access *accesses, size_t count)
{
    const struct access **pointers = pool_alloc(pool, MAX(count, 1) * sizeof(void *));

    for (size_t i = 0; i < count; i++)
        pointers[i] = &accesses[i];
    return tallied(pointers, count);
}

struct group group_tail(const struct group *whole, size_t first)
{
    return tallied(whole->accesses + first, whole->tally.samples - first);
}

struct splitting {
    group_by *by;
    enum ranking ranking;
};

static int compare_groups(const void *first, const void *second, void *context)
{
    const struct splitting *how = context;
    const struct group *one = first, *other = second;
    struct group_key key, other_key;

    if (how->ranking == RANK_BY_KEY) {
        how->by(group_first(one), &key);
        how->by(group_first(other), &other_key);
        return order_of(key.first, other_key.first) ?: order_of(key.second, other_key.second);
    }

    int by_samples = order_of(other->tally.samples, one->tally.samples);
    int by_latency = order_of(other->tally.latency, one->tally.latency);
    int order = how->ranking == RANK_BY_LATENCY ? by_latency ?: by_samples : by_samples ?: by_latency;
    return order ?: order_of((uintptr_t)group_first(one), (uintptr_t)group_first(other));
}

/* Leaves each group's size in the map, under its key. */
static void count_members(const struct group *whole, group_by *by, struct map *sizes)
{
    struct group_key key;

    for_each_access(access, whole) {
        if (by(access, &key))
            map_slot(sizes, key.first, key.second)->number++;
    }
}

group_list group_split(struct pool *pool, const struct group *whole, group_by *by,
                       enum ranking ranking)
{
    struct map sizes = {0}, parts = {0};
    struct group_key key;

    count_members(whole, by, &sizes);

    group_list list = {.items = pool_alloc(pool, MAX(sizes.count, 1) * sizeof(struct group))};
    for_each_access(access, whole) {
        if (!by(access, &key))
            continue;

        union map_value *slot = map_slot(&parts, key.first, key.second);
        if (!slot->pointer) {
            u64 size = map_get(&sizes, key.first, key.second).number;

            list.items[list.count].accesses = pool_alloc(pool, size * sizeof(void *));
            slot->pointer = &list.items[list.count++];
        }

        struct group *part = slot->pointer;
        part->accesses[part->tally.samples++] = access;
    }
    for (size_t i = 0; i < list.count; i++)
        list.items[i] = tallied(list.items[i].accesses, list.items[i].tally.samples);
    qsort_r(list.items, list.count, sizeof(struct group), compare_groups,
            &(struct splitting){by, ranking});
    free(sizes.entries);
    free(parts.entries);
    return list;
}
