/* The L3 that a node's CPUs share without a lock. A race can cost an entry, which a model can
 * afford. */
#pragma once

#include "host/vpmu/base.h"

enum {
    NODE_CACHE_SETS = 4096,
    NODE_CACHE_WAYS = 16,
};

/* A zeroed one is ready. */
struct node_cache {
    u64 tags[NODE_CACHE_SETS][NODE_CACHE_WAYS]; /* from most to least recently used */
};

/* As cache_touch() and cache_retag(). */
bool node_cache_touch(struct node_cache *cache, u64 tag);
void node_cache_retag(struct node_cache *cache, u64 tag, u64 new_tag);
