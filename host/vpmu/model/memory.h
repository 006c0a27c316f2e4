/* The modelled memory system: private L1 and L2 caches, an L3 on each node, coherence and NUMA. */
#pragma once

#include "host/vpmu/model/cache.h"

enum {
    L1_SETS = 64
};

/* Nearest first. */
enum data_source {
    FROM_L1,
    FROM_L2,
    FROM_L3,
    FROM_PEER, /* a line that another CPU of this node has written */
    FROM_REMOTE_PEER,
    FROM_DRAM,
    FROM_REMOTE_DRAM,
    FROM_DEVICE,
};

struct private_caches {
    struct cache instructions, data, second_level;
    unsigned cpu_index, node;
};

/* They last as long as the process. */
struct private_caches *memory_create_caches(unsigned cpu_index);

enum data_source memory_fetch(struct private_caches *caches, u64 physical);
enum data_source memory_access(struct private_caches *caches, u64 physical, bool is_store);

/* The cycles that an instruction waits for it. */
unsigned memory_latency(enum data_source source);
