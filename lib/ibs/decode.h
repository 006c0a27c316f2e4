/*
 * The meaning of a sample's raw registers on a given processor. Whatever a valid bit or an erratum
 * makes void is zero or unknown here. The kernel filters by this, and the host reports by it.
 */
#pragma once

#include "lib/ibs/caps.h"
#include "lib/ibs/registers.h"

/* Where an access found its data. Jobs name these by number: add to the end. */
enum ibs_source {
    IBS_SOURCE_NONE, /* neither a load nor a store */
    IBS_SOURCE_L1,
    IBS_SOURCE_PENDING, /* a miss that another had already started */
    IBS_SOURCE_L2,
    IBS_SOURCE_L3,         /* or another core's cache beside it; before Zen 4, any in the node */
    IBS_SOURCE_NEAR_CACHE, /* of another core complex in the node */
    IBS_SOURCE_REMOTE_CACHE,
    IBS_SOURCE_DRAM,
    IBS_SOURCE_REMOTE_DRAM,
    IBS_SOURCE_SLOW_MEMORY, /* persistent, CXL or a peer agent's */
    IBS_SOURCE_IO,
    IBS_SOURCE_UNCACHED,
    IBS_SOURCE_STORE_MISS, /* somewhere beyond the L2: IBS gives no source for a store */
    IBS_SOURCE_UNKNOWN,
    IBS_SOURCE_COUNT,
};

enum ibs_tlb {
    IBS_TLB_UNKNOWN,
    IBS_TLB_L1_HIT,
    IBS_TLB_L2_HIT,
    IBS_TLB_MISS,
    IBS_TLB_COUNT,
};

struct ibs_op {
    u64 rip, linear, physical, branch_target;
    bool has_rip, has_linear, has_physical;
    bool is_branch, taken, mispredicted, is_return;
    bool load, store, locked, misaligned, prefetch;
    bool remote;   /* the data came from another node */
    bool modified; /* it came from a cache that had changed it */
    enum ibs_source source;
    enum ibs_tlb tlb;
    u64 page_size; /* 0 if unknown */
    u16 width;     /* in bytes; 0 if unknown */
    u16 latency;   /* cycles, of a load that missed the L1 */
    u16 tag_to_retire;
};

struct ibs_fetch {
    u64 linear, physical;
    bool is_void; /* erratum 1197 */
    bool has_physical, completed;
    bool knows_cache_miss, cache_miss, l2_miss, l3_miss, op_cache_miss;
    enum ibs_tlb tlb;
    u64 page_size;
    u16 latency;
};

/* `values` has at least IBS_OP_BASIC_COUNT or IBS_FETCH_BASIC_COUNT entries. */
struct ibs_op ibs_decode_op(const struct ibs_caps *caps, const u64 *values, size_t count);
struct ibs_fetch ibs_decode_fetch(const struct ibs_caps *caps, const u64 *values);
