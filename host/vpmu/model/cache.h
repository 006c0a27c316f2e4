/* One CPU's cache or TLB: a set-associative store of tags that evicts the least recently used. */
#pragma once

#include "host/vpmu/base.h"

enum {
    MOST_WAYS = 8,
    MOST_SETS = 512,
    WAY_GUESSES = 1 << 16,
};

/* A tag stays in its place until it is evicted. */
struct cache_place {
    u16 set;
    u8 way;
};

struct cache {
    u64 set_mask;
    u64 columns;               /* those bits of a recency that belong to ways */
    struct cache_place latest; /* where cache_touch() left its tag */

    /* What a use of each way does to a recency. */
    u64 to_set[MOST_WAYS], to_keep[MOST_WAYS];

    /* A square of bits for each set: bit `j` of byte `i` says that way `i` was used after way `j`.
     */
    u64 recency[MOST_SETS];
    u64 tags[MOST_SETS][MOST_WAYS]; /* 0 is an empty way */

    /* Not part of the model: the way in which a tag with these low bits was last seen. */
    u8 guesses[WAY_GUESSES];
};

/*
 * `cache` is zeroed, and `entries / ways` is a power of two. The low bits of a tag choose its set,
 * and no tag is 0.
 */
void cache_init(struct cache *cache, u32 entries, u32 ways);
void cache_clear(struct cache *cache);

/* True on a hit. Either way the tag is then present. */
bool cache_touch(struct cache *cache, u64 tag);

/* As a hit on whatever is there. */
void cache_touch_place(struct cache *cache, u64 set, u64 way);

/* Any CPU may ask. */
bool cache_holds(const struct cache *cache, u64 tag);

/* Renames an entry if it is present. Both tags choose the same set. */
void cache_retag(struct cache *cache, u64 tag, u64 new_tag);
