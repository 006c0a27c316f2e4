#include "lib/ibs/decode.h"

#define SOURCE_CODES   32
#define SOURCE_CODE_IO 7
#define SMALL_PAGE     (4 * KIB)

/* Codes that are reserved, or mean "no status", are left at DATA_SOURCE_NONE. */
static const u8 sources[][SOURCE_CODES] = {
    [IBS_SOURCES_NORTHBRIDGE] = {[1] = DATA_SOURCE_L3,
                                 [2] = DATA_SOURCE_L3,
                                 [3] = DATA_SOURCE_DRAM,
                                 [4] = DATA_SOURCE_REMOTE_CACHE,
                                 [7] = DATA_SOURCE_IO},
    [IBS_SOURCES_ZEN] = {[2] = DATA_SOURCE_L3,
                         [3] = DATA_SOURCE_DRAM,
                         [4] = DATA_SOURCE_REMOTE_CACHE,
                         [7] = DATA_SOURCE_IO},
    [IBS_SOURCES_ZEN4] = {[1] = DATA_SOURCE_L3,
                          [2] = DATA_SOURCE_NEAR_CACHE,
                          [3] = DATA_SOURCE_DRAM,
                          [5] = DATA_SOURCE_REMOTE_CACHE,
                          [6] = DATA_SOURCE_SLOW_MEMORY,
                          [7] = DATA_SOURCE_IO,
                          [8] = DATA_SOURCE_SLOW_MEMORY,
                          [12] = DATA_SOURCE_SLOW_MEMORY},
};

static unsigned source_code(const struct ibs_caps *caps, union ibs_op_data2 data2)
{
    return (unsigned)(data2.source |
                      (caps->sources == IBS_SOURCES_ZEN4 ? data2.source_high << 3 : 0));
}

static enum data_source source_beyond_l2(const struct ibs_caps *caps, union ibs_op_data2 data2)
{
    enum data_source source = sources[caps->sources][source_code(caps, data2)];

    if (source == DATA_SOURCE_DRAM && data2.remote_node)
        return DATA_SOURCE_REMOTE_DRAM;
    if (source == DATA_SOURCE_L3 && data2.remote_node && caps->sources == IBS_SOURCES_NORTHBRIDGE)
        return DATA_SOURCE_REMOTE_CACHE;
    return source;
}

/* `data2` is zero where it is void. */
static enum data_source source_of(const struct ibs_caps *caps, union ibs_op_data2 data2,
                                  union ibs_op_data3 data3, bool l2_miss_is_void)
{
    enum data_source beyond = source_beyond_l2(caps, data2);

    if (data3.uncached)
        return source_code(caps, data2) == SOURCE_CODE_IO ? DATA_SOURCE_IO : DATA_SOURCE_UNCACHED;
    if (!data3.cache_miss)
        return DATA_SOURCE_L1;
    if (caps->sources == IBS_SOURCES_NORTHBRIDGE && !data3.l2_miss && !data3.joined_pending_miss)
        return beyond ? beyond : data3.load ? DATA_SOURCE_L2 : DATA_SOURCE_UNKNOWN;
    if (!data3.l2_miss && !l2_miss_is_void && caps->sources != IBS_SOURCES_NORTHBRIDGE)
        return DATA_SOURCE_L2;
    if (beyond)
        return beyond;
    if (data3.joined_pending_miss)
        return DATA_SOURCE_PENDING;
    return data3.load || l2_miss_is_void ? DATA_SOURCE_UNKNOWN : DATA_SOURCE_STORE_MISS;
}

static enum tlb_result tlb_of(bool l1_miss, bool l2_miss)
{
    return !l1_miss ? TLB_L1_HIT : !l2_miss ? TLB_L2_HIT : TLB_MISS;
}

static u64 data_page_size(const struct ibs_caps *caps, union ibs_op_data3 data3)
{
    if (caps->one_page_size || !data3.l1_tlb_miss)
        return data3.l1_tlb_1g ? GIB : data3.l1_tlb_2m ? 2 * MIB : SMALL_PAGE;
    if (!data3.l2_tlb_miss)
        return data3.l2_tlb_1g ? GIB : data3.l2_tlb_2m ? 2 * MIB : SMALL_PAGE;
    return 0;
}

static void decode_source(struct sampled_op *op, const struct ibs_caps *caps,
                          union ibs_op_data2 data2, union ibs_op_data3 data3)
{
    bool is_spoilt = caps->errata.e1293 && (data3.joined_pending_miss || data3.prefetch);

    if (is_spoilt || !data3.load)
        data2.raw = 0;
    op->source = source_of(caps, data2, data3, is_spoilt);
    op->remote = op->source == DATA_SOURCE_REMOTE_DRAM || op->source == DATA_SOURCE_REMOTE_CACHE ||
                 (op->source == DATA_SOURCE_SLOW_MEMORY && data2.remote_node);

    /* Before Zen 4, only code 2 comes with the state of the line. */
    bool from_cache = op->source >= DATA_SOURCE_L3 && op->source <= DATA_SOURCE_REMOTE_CACHE &&
                      (caps->sources == IBS_SOURCES_ZEN4 || data2.source == 2);
    op->modified = from_cache && !caps->errata.line_state_void && !data2.line_owned;
}

static void decode_access(struct sampled_op *op, const struct ibs_caps *caps, const u64 *values)
{
    union ibs_op_data3 data3 = {values[IBS_OP_DATA3]};

    if (!data3.load && !data3.store)
        return;
    op->load = data3.load;
    op->store = data3.store;
    op->locked = data3.locked;
    op->misaligned = data3.misaligned;
    op->prefetch = data3.prefetch;
    op->width = data3.width ? (u16)BIT(data3.width - 1) : 0;
    /* A prefetch retires without waiting for its data. */
    if (data3.load && data3.cache_miss && !data3.uncached && !data3.prefetch)
        op->latency = data3.miss_latency;
    decode_source(op, caps, (union ibs_op_data2){values[IBS_OP_DATA2]}, data3);

    op->has_physical = data3.physical_valid;
    op->physical = data3.physical_valid ? values[IBS_OP_PHYSICAL] : 0;
    op->has_linear = data3.linear_valid;
    if (data3.linear_valid) {
        op->linear = values[IBS_OP_LINEAR];
        op->tlb = tlb_of(data3.l1_tlb_miss, data3.l2_tlb_miss);
        op->page_size = data_page_size(caps, data3);
    }
}

struct sampled_op ibs_decode_op(const struct ibs_caps *caps, const u64 *values, size_t count)
{
    union ibs_op_data data = {values[IBS_OP_DATA]};
    struct sampled_op op = {
        .has_rip = !(caps->flags_bad_rip && data.rip_invalid),
        .tag_to_retire = data.tag_to_retire,
    };

    op.rip = op.has_rip ? values[IBS_OP_RIP] : 0;
    if (data.is_branch) {
        op.is_branch = true;
        op.taken = data.taken;
        op.mispredicted = data.mispredicted;
        op.is_return = data.is_return;
        if (caps->branch_target && count > IBS_OP_BASIC_COUNT)
            op.branch_target = values[IBS_OP_BASIC_COUNT];
    }
    decode_access(&op, caps, values);
    return op;
}

struct ibs_fetch ibs_decode_fetch(const struct ibs_caps *caps, const u64 *values)
{
    static const u64 page_sizes[] = {SMALL_PAGE, 2 * MIB, GIB, 0};
    static const u64 page_sizes_1347[] = {SMALL_PAGE, 16 * KIB, 2 * MIB, GIB};
    union ibs_fetch_control control = {values[IBS_FETCH_CONTROL]};
    struct ibs_fetch fetch = {
        .linear = values[IBS_FETCH_LINEAR],
        .is_void = caps->errata.e1197 && !values[IBS_FETCH_LINEAR],
        .has_physical = control.physical_valid,
        .completed = control.completed,
        .knows_cache_miss = !caps->errata.e1238,
        .cache_miss = !caps->errata.e1238 && control.cache_miss,
        .l2_miss = control.completed && control.l2_miss,
        .l3_miss = caps->zen4 && control.l3_miss,
        .op_cache_miss = caps->zen4 && control.op_cache_miss,
        .tlb = tlb_of(control.l1_tlb_miss, control.l2_tlb_miss),
        .latency = control.latency,
    };

    if (control.physical_valid) {
        fetch.physical = values[IBS_FETCH_PHYSICAL];
        fetch.page_size = (caps->errata.e1347 ? page_sizes_1347 : page_sizes)[control.page_size];
    }
    return fetch;
}
