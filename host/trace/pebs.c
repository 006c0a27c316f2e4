#include "host/trace/pebs.h"

#include "lib/pmu/pebs.h"
#include "lib/wire/counters.h"

#define STORE_HIT_L1 BIT(0)
#define CODE_COUNT   0x12

/* An enum data_source, with flags. */
#define MODIFIED    0x40
#define ELSEWHERE   0x80 /* on another node */
#define SOURCE_BITS 0x3f

#define L1             DATA_SOURCE_L1
#define PENDING        DATA_SOURCE_PENDING
#define L2             DATA_SOURCE_L2
#define L3             DATA_SOURCE_L3
#define PEER           (DATA_SOURCE_L3 | MODIFIED)
#define REMOTE_CACHE   (DATA_SOURCE_REMOTE_CACHE | ELSEWHERE)
#define REMOTE_PEER    (REMOTE_CACHE | MODIFIED)
#define DRAM           DATA_SOURCE_DRAM
#define REMOTE_DRAM    (DATA_SOURCE_REMOTE_DRAM | ELSEWHERE)
#define SLOW           DATA_SOURCE_SLOW_MEMORY
#define NEAR_SOURCES   [1] = L1, PENDING, L2, L3
#define DEVICE_SOURCES [0xe] = DATA_SOURCE_IO, DATA_SOURCE_UNCACHED

struct encoding {
    u8 sources[CODE_COUNT]; /* 0 for a code that says nothing */
    u8 code_mask;
    u16 walked, locked;
};

/* clang-format off */
static const struct encoding nehalem = {
    {NEAR_SOURCES, [5] = L3, PEER, PEER, REMOTE_CACHE, REMOTE_PEER,
     [0xa] = DRAM, REMOTE_DRAM, DRAM, REMOTE_DRAM, DEVICE_SOURCES}, 0xf, 0, 0};
static const struct encoding sandy_bridge = {
    {NEAR_SOURCES, [5] = L3, L3, PEER, REMOTE_CACHE, REMOTE_PEER,
     [0xa] = DRAM, REMOTE_DRAM, DRAM, REMOTE_DRAM, DEVICE_SOURCES}, 0xf, BIT(4), BIT(5)};
static const struct encoding skylake = {
    {NEAR_SOURCES, [5] = L3, L3, PEER, SLOW, SLOW | ELSEWHERE,
     [0xa] = DRAM, REMOTE_DRAM, REMOTE_CACHE, REMOTE_PEER, DEVICE_SOURCES}, 0xf, BIT(4), BIT(5)};
static const struct encoding gracemont = {
    {NEAR_SOURCES, [5] = L3, PEER, PEER, L3, REMOTE_PEER,
     [0xa] = DRAM, REMOTE_DRAM, DRAM, REMOTE_DRAM, DEVICE_SOURCES}, 0xf, BIT(5), BIT(4)};
static const struct encoding crestmont = {
    {NEAR_SOURCES, [5] = L3, PEER, L3, PEER, REMOTE_PEER,
     [0xa] = DRAM, REMOTE_DRAM, REMOTE_CACHE, REMOTE_PEER, DEVICE_SOURCES}, 0x1f, BIT(6), BIT(5)};
static const struct encoding lion_cove = {
    {[1] = L1, L1, PENDING, [5] = L2, PENDING, [8] = L3, [0xc] = L3, PEER,
     [0xf] = DATA_SOURCE_NEAR_CACHE | MODIFIED, DATA_SOURCE_MEMORY_CACHE, DRAM},
    0xff, BIT(10), BIT(11)};
/* clang-format on */

/* Every design that has events with sources. */
static const struct encoding *const encodings[PEBS_DESIGN_COUNT] = {
    [PEBS_NEHALEM] = &nehalem,         [PEBS_SANDY_BRIDGE] = &sandy_bridge,
    [PEBS_IVY_BRIDGE] = &sandy_bridge, [PEBS_HASWELL] = &sandy_bridge,
    [PEBS_SKYLAKE] = &skylake,         [PEBS_ICE_LAKE] = &skylake,
    [PEBS_GOLDEN_COVE] = &skylake,     [PEBS_REDWOOD_COVE] = &skylake,
    [PEBS_LION_COVE] = &lion_cove,     [PEBS_GRACEMONT] = &gracemont,
    [PEBS_CRESTMONT] = &crestmont,
};

static void decode_flags(struct sampled_op *op, const struct encoding *encoding, u64 word)
{
    op->locked = word & encoding->locked;
    if (encoding->walked)
        op->tlb = word & encoding->walked ? TLB_MISS : TLB_HIT;
}

static void decode_source(struct sampled_op *op, const struct encoding *encoding, u64 word)
{
    u64 code = word & encoding->code_mask;
    u8 meaning = code < CODE_COUNT ? encoding->sources[code] : 0;

    op->source = meaning ? (enum data_source)(meaning & SOURCE_BITS) : DATA_SOURCE_UNKNOWN;
    op->modified = meaning & MODIFIED;
    op->remote = meaning & ELSEWHERE;
    decode_flags(op, encoding, word);
}

/* From Golden Cove and Gracemont, the low bits have the whole instruction's instead. */
static u16 latency_of_load(enum pebs_design design, u64 word)
{
    return (u16)(design <= PEBS_ICE_LAKE ? MIN(word, UINT16_MAX) : bit_field(word, 47, 32));
}

void pebs_decode_access(struct sampled_op *op, enum pebs_design design, const u64 *values)
{
    enum pebs_access access = pebs_access_of(design, values[PRECISE_CODE]);
    u64 source = values[PRECISE_SOURCE];

    if (!access || !values[PRECISE_ADDRESS])
        return;
    op->load = pebs_is_load(access);
    op->store = !op->load;
    op->linear = values[PRECISE_ADDRESS];
    op->has_linear = true;
    op->physical = values[PRECISE_PHYSICAL];
    op->has_physical = op->physical;
    op->source = DATA_SOURCE_UNKNOWN;
    if (access == PEBS_TIMED_LOAD || access == PEBS_TRACED_STORE)
        decode_source(op, encodings[design], source);
    if (access == PEBS_TIMED_LOAD) {
        op->load_to_use = latency_of_load(design, values[PRECISE_LATENCY]);
        op->latency = op->source == DATA_SOURCE_L1 ? 0 : op->load_to_use;
    }
    if (access == PEBS_L1_STORE)
        op->source = source & STORE_HIT_L1 ? DATA_SOURCE_L1 : DATA_SOURCE_STORE_L1_MISS;
    if (access == PEBS_L1_STORE && design < PEBS_HASWELL)
        decode_flags(op, encodings[design], source);
}
