#include "host/report/mem/timeline.h"

struct timeline timeline_of(const struct group *thread, const struct group *whole)
{
    u64 start = group_first(whole)->time;
    u64 slot_length = (group_last(whole)->time - start) / TIMELINE_SLOTS + 1;
    struct timeline timeline = {0};

    for_each_access(access, thread) {
        size_t slot = MIN((access->time - start) / slot_length, TIMELINE_SLOTS - 1);

        timeline.loads[slot] += access->load;
        timeline.stores[slot] += access->store;
        timeline.remote[slot] += access->remote;
    }
    return timeline;
}
