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
    DATA_SOURCE_END,
};

/* While a line's state stays as a CPU left it, that CPU's loads from it concern no other. */
struct claim {
    const u32 *state;
    u32 state_left;
    bool covers_stores;
};

struct private_caches {
    unsigned cpu_index, node;
    struct claim claim; /* on the line of the last access, unless that was to a device */
    struct cache data, instructions, second_level;
};

/* They last as long as the process. */
struct private_caches *memory_create_caches(unsigned cpu_index);

enum data_source memory_fetch(struct private_caches *caches, u64 physical);
enum data_source memory_access(struct private_caches *caches, u64 physical, bool is_store);

/* The cycles that an instruction waits for it. */
unsigned memory_latency(enum data_source source);
