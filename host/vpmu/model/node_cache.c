#include "host/vpmu/model/node_cache.h"

bool node_cache_touch(struct node_cache *cache, u64 tag)
{
    u64 *set = cache->tags[tag % NODE_CACHE_SETS];
    u64 carried = tag;

    for (unsigned way = 0; way < NODE_CACHE_WAYS; way++) {
        u64 displaced = LOAD_SHARED(set[way]);

        STORE_SHARED(set[way], carried);
        if (displaced == tag)
            return true;
        carried = displaced;
    }
    return false;
}

void node_cache_retag(struct node_cache *cache, u64 tag, u64 new_tag)
{
    u64 *set = cache->tags[tag % NODE_CACHE_SETS];

    for (unsigned way = 0; way < NODE_CACHE_WAYS; way++)
        if (LOAD_SHARED(set[way]) == tag)
            STORE_SHARED(set[way], new_tag);
}
