/*
 * The meaning of a sample's raw registers on a given processor. Whatever a valid bit or an erratum
 * makes void is zero or unknown here. The kernel filters by this, and the host reports by it.
 */
#pragma once

#include "lib/ibs/caps.h"
#include "lib/ibs/registers.h"
#include "lib/sampled_op.h"

struct ibs_fetch {
    u64 linear, physical;
    bool is_void; /* erratum 1197 */
    bool has_physical, completed;
    bool knows_cache_miss, cache_miss, l2_miss, l3_miss, op_cache_miss;
    enum tlb_result tlb;
    u64 page_size;
    u16 latency;
};

/* `values` has at least IBS_OP_BASIC_COUNT or IBS_FETCH_BASIC_COUNT entries. */
struct sampled_op ibs_decode_op(const struct ibs_caps *caps, const u64 *values, size_t count);
struct ibs_fetch ibs_decode_fetch(const struct ibs_caps *caps, const u64 *values);
