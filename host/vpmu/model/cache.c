#include "host/vpmu/model/cache.h"

#include <string.h>

#include "host/vpmu/report.h"

/* CPUs share a cache without a lock. A race can cost an entry, which a model can afford. */
#define LOAD(way)       __atomic_load_n(&(way), __ATOMIC_RELAXED)
#define STORE(way, tag) __atomic_store_n(&(way), tag, __ATOMIC_RELAXED)

struct cache cache_create(u32 entries, u32 ways)
{
    return (struct cache){allocate(entries, sizeof(u64)), entries / ways - 1, ways};
}

void cache_clear(struct cache *cache)
{
    memset(cache->tags, 0, sizeof(u64) * (cache->set_mask + 1) * cache->ways);
}

static u64 *set_of(const struct cache *cache, u64 tag)
{
    return &cache->tags[(tag & cache->set_mask) * cache->ways];
}

bool cache_touch(struct cache *cache, u64 tag)
{
    u64 *set = set_of(cache, tag);
    u64 carried = tag;

    if (usually(LOAD(set[0]) == tag))
        return true;
    for (u32 way = 0, ways = cache->ways; way < ways; way++) {
        u64 displaced = LOAD(set[way]);

        STORE(set[way], carried);
        if (displaced == tag)
            return true;
        carried = displaced;
    }
    return false;
}

static u64 *find(const struct cache *cache, u64 tag)
{
    u64 *set = set_of(cache, tag);

    for (u32 way = 0; way < cache->ways; way++)
        if (LOAD(set[way]) == tag)
            return &set[way];
    return NULL;
}

bool cache_holds(const struct cache *cache, u64 tag)
{
    return find(cache, tag);
}

void cache_retag(struct cache *cache, u64 tag, u64 new_tag)
{
    u64 *way = find(cache, tag);

    if (way)
        STORE(*way, new_tag);
}
