/* Sampled loads and stores, and the one way in which every table of `mem` adds them up. */
#pragma once

#include "host/trace/fields.h"
#include "host/trace/lifetimes.h"
#include "host/trace/precise.h"

#define CACHE_LINE_SIZE 64

struct access {
    u64 time, address;
    const struct place *place;
    const struct data_object *object; /* or NULL */
    const struct field *field;        /* or NULL */
    u32 thread;
    u16 cpu_node, home_node; /* or NODE_UNKNOWN */
    u16 latency, width;
    u8 source; /* enum data_source */
    u8 tlb;    /* enum tlb_result */
    bool load, store, remote;
};

/* An op that reads and writes is both a load and a store. */
struct tally {
    u64 samples, loads, stores;
    u64 dram, remote;
    u64 misses, latency; /* loads that have a latency, and its sum */
    u64 threads;
};

/* Accesses in order of time, with their tally. It is never empty, unless it is all there is. */
struct group {
    const struct access **accesses;
    struct tally tally;
};

typedef ARRAY(struct group) group_list;

struct group_key {
    u64 first, second;
};

/* False leaves the access out. */
typedef bool group_by(const struct access *access, struct group_key *key);

group_by by_object, by_site, by_field, by_function, by_line, by_thread, by_source, by_tlb,
    by_cpu_node, by_home_node, by_cache_line;

/* Of the accesses that went to memory. */
group_by by_node_pair;

enum ranking {
    RANK_BY_SAMPLES,
    RANK_BY_LATENCY,
    RANK_BY_KEY, /* the lowest first */
};

/* The pool owns what these return. */
struct group group_of(struct pool *pool, const struct access *accesses, size_t count);
group_list group_split(struct pool *pool, const struct group *whole, group_by *by,
                       enum ranking ranking);

/* The accesses from the one at `first` on. */
struct group group_tail(const struct group *whole, size_t first);

static inline const struct access *group_first(const struct group *group)
{
    return group->accesses[0];
}

static inline const struct access *group_last(const struct group *group)
{
    return group->accesses[group->tally.samples - 1];
}

/* A load from DRAM, or a store that may have gone there. */
bool access_reaches_memory(const struct access *access);

/* Of the loads that missed the L1; 0 if none did. */
double tally_mean_latency(const struct tally *tally);

#define for_each_access(name, group)                                                               \
    for (const struct access **name##_at = (group)->accesses, *(name);                             \
         name##_at < (group)->accesses + (group)->tally.samples && ((name) = *name##_at);          \
         name##_at++)
