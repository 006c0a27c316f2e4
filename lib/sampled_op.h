/* What IBS or PEBS tells of one instruction. What it does not tell is zero or unknown. */
#pragma once

#include "lib/types.h"

/* Where an access found its data. Jobs name these by number: add to the end. */
enum data_source {
    DATA_SOURCE_NONE, /* neither a load nor a store */
    DATA_SOURCE_L1,
    DATA_SOURCE_PENDING, /* a miss that another had already started */
    DATA_SOURCE_L2,
    DATA_SOURCE_L3,         /* or another core's cache beside it; before Zen 4, any in the node */
    DATA_SOURCE_NEAR_CACHE, /* of another core complex in the node */
    DATA_SOURCE_REMOTE_CACHE,
    DATA_SOURCE_DRAM,
    DATA_SOURCE_REMOTE_DRAM,
    DATA_SOURCE_SLOW_MEMORY, /* persistent, CXL or a peer agent's */
    DATA_SOURCE_IO,
    DATA_SOURCE_UNCACHED,
    DATA_SOURCE_STORE_MISS, /* somewhere beyond the L2: IBS gives no source for a store */
    DATA_SOURCE_UNKNOWN,
    DATA_SOURCE_STORE_L1_MISS, /* all that PEBS tells of a store before Golden Cove */
    DATA_SOURCE_MEMORY_CACHE,
    DATA_SOURCE_COUNT,
};

enum tlb_result {
    TLB_UNKNOWN,
    TLB_L1_HIT,
    TLB_L2_HIT,
    TLB_MISS,
    TLB_HIT, /* at either level */
    TLB_COUNT,
};

struct sampled_op {
    u64 rip, linear, physical, branch_target;
    bool has_rip, has_linear, has_physical;
    bool is_branch, taken, mispredicted, is_return;
    bool load, store, locked, misaligned, prefetch;
    bool remote;   /* the data came from another node */
    bool modified; /* it came from a cache that had changed it */
    enum data_source source;
    enum tlb_result tlb;
    u64 page_size;     /* 0 if unknown */
    u16 width;         /* in bytes; 0 if unknown */
    u16 latency;       /* cycles, of a load that missed the L1 */
    u16 load_to_use;   /* PEBS: cycles, of any load */
    u16 tag_to_retire; /* IBS */
};
