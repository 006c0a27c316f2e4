#include "host/vpmu/model/cache.h"

#include <string.h>

#define FIRST_ROW    BITS(7, 0)
#define FIRST_COLUMN UINT64_C(0x0101010101010101)
#define LAST_COLUMN  (FIRST_COLUMN << 7)

void cache_init(struct cache *cache, u32 entries, u32 ways)
{
    cache->set_mask = entries / ways - 1;
    cache->columns = FIRST_COLUMN * low_bits(ways);
    for (unsigned way = 0; way < ways; way++) {
        cache->to_set[way] = FIRST_ROW << 8 * way;
        cache->to_keep[way] = ~(FIRST_COLUMN << way);
    }
}

void cache_clear(struct cache *cache)
{
    memset(cache->recency, 0, sizeof(*cache->recency) * (cache->set_mask + 1));
    memset(cache->tags, 0, sizeof(*cache->tags) * (cache->set_mask + 1));
}

void cache_touch_place(struct cache *cache, u64 set, u64 way)
{
    cache->recency[set] = (cache->recency[set] | cache->to_set[way]) & cache->to_keep[way];
}

/* It was used after no other, so its byte is the lowest that borrows. Empty ways come first. */
static unsigned oldest_way(const struct cache *cache, u64 set)
{
    u64 rows = cache->recency[set] & cache->columns;

    return (unsigned)__builtin_ctzll((rows - FIRST_COLUMN) & ~rows & LAST_COLUMN) / 8;
}

/* MOST_WAYS if it is absent. */
static unsigned find_way(const struct cache *cache, u64 tag)
{
    const u64 *tags = cache->tags[tag & cache->set_mask];
    unsigned way = 0;

#pragma GCC unroll MOST_WAYS
    for (; way < MOST_WAYS; way++)
        if (LOAD_SHARED(tags[way]) == tag)
            break;
    return way;
}

bool cache_touch(struct cache *cache, u64 tag)
{
    u8 *guess = &cache->guesses[tag % WAY_GUESSES];
    u64 set = tag & cache->set_mask, way = *guess;
    bool hits = true;

    if (cache->tags[set][way] != tag) {
        way = find_way(cache, tag);
        hits = way < MOST_WAYS;
        if (usually(!hits))
            way = oldest_way(cache, set);
        STORE_SHARED(cache->tags[set][way], tag);
        *guess = (u8)way;
    }
    cache_touch_place(cache, set, way);
    cache->latest = (struct cache_place){(u16)set, (u8)way};
    return hits;
}

bool cache_holds(const struct cache *cache, u64 tag)
{
    return find_way(cache, tag) < MOST_WAYS;
}

void cache_retag(struct cache *cache, u64 tag, u64 new_tag)
{
    unsigned way = find_way(cache, tag);

    if (way < MOST_WAYS)
        STORE_SHARED(cache->tags[tag & cache->set_mask][way], new_tag);
}
