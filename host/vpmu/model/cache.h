/* A set-associative store of tags that evicts the least recently used: a cache or a TLB. */
#pragma once

#include "host/vpmu/base.h"

struct cache {
    u64 *tags; /* each set runs from most to least recently used; 0 is an empty way */
    u32 set_mask, ways;
};

/* `entries / ways` is a power of two. The low bits of a tag choose its set, and no tag is 0. */
struct cache cache_create(u32 entries, u32 ways);
void cache_clear(struct cache *cache);

/* True on a hit. Either way the tag is then present. */
bool cache_touch(struct cache *cache, u64 tag);
bool cache_holds(const struct cache *cache, u64 tag);

/* Renames an entry if it is present. Both tags choose the same set. */
void cache_retag(struct cache *cache, u64 tag, u64 new_tag);
