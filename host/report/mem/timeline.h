/* One thread's samples in each of equal stretches of the time in which an object was sampled. */
#pragma once

#include "host/report/mem/groups.h"

#define TIMELINE_SLOTS 64

struct timeline {
    u32 loads[TIMELINE_SLOTS], stores[TIMELINE_SLOTS], remote[TIMELINE_SLOTS];
};

/* `thread` is a part of `whole`. */
struct timeline timeline_of(const struct group *thread, const struct group *whole);
