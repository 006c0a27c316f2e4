#include "host/vpmu/counters/events.h"

#include "host/vpmu/query.h"

enum {
    ANY_MASK = 0x100, /* only where the event has no unit masks that mean less of it */
};

/* Every instruction is one micro-op. */
static const struct event_code {
    unsigned designs;
    u16 number, unit_mask;
    enum event event;
} codes[] = {
    {INTEL_CORES, 0x2e, 0x41, EVENT_L3_MISSES},
    {INTEL_CORES, 0x2e, 0x4f, EVENT_L2_MISSES}, /* last-level references */
    {INTEL_CORES, 0x3c, 0x00, EVENT_CYCLES},
    {INTEL_CORES, 0x3c, 0x01, EVENT_CYCLES},
    {INTEL_CORES, 0xc0, 0x00, EVENT_INSTRUCTIONS},
    {INTEL_CORES, 0xc4, 0x00, EVENT_BRANCHES},
    {INTEL_CORES, 0xc5, 0x00, EVENT_BRANCH_MISSES},
    {INTEL_CORES, 0xd0, 0x81, EVENT_LOADS}, /* Yonah borrows these two */
    {INTEL_CORES, 0xd0, 0x82, EVENT_STORES},
    {BIG_CORES, 0x24, 0x3f, EVENT_L2_MISSES},
    {BIG_CORES, 0x24, 0xff, EVENT_L2_REFERENCES},
    {BIG_CORES, 0x24, 0xe4, EVENT_L1I_MISSES},   /* reads of code from L2 */
    {BIG_CORES, 0xc2, 0x02, EVENT_INSTRUCTIONS}, /* slots retired */
    {BIG_CORES, 0xc4, 0x02, EVENT_CALLS},
    {BIG_CORES, 0xc4, 0x08, EVENT_RETURNS},
    {BIG_CORES, 0xc4, 0x20, EVENT_TAKEN_BRANCHES},
    {BIG_CORES, 0xc4, 0x40, EVENT_FAR_BRANCHES},
    {BIG_CORES, 0xcd, 0x01, EVENT_SLOW_LOADS},
    {BIG_CORES, 0xd0, 0x83, EVENT_LOADS_AND_STORES},
    {BIG_CORES, 0xd1, 0x01, EVENT_LOAD_L1_HITS},
    {BIG_CORES, 0xd1, 0x08, EVENT_LOAD_L1_MISSES},
    {BIG_CORES, 0xd1, 0x10, EVENT_LOAD_L2_MISSES},
    {BIG_CORES, 0xd1, 0x20, EVENT_LOAD_L3_MISSES},
    {OLDER_CORES, 0x08, 0x01, EVENT_LOAD_WALKS}, /* begun */
    {OLDER_CORES, 0x49, 0x01, EVENT_STORE_WALKS},
    {OLDER_CORES, 0x85, 0x01, EVENT_FETCH_WALKS},
    {OLDER_CORES | CORE_ATOM, 0x08, 0x0e, EVENT_LOAD_WALKS}, /* completed */
    {OLDER_CORES | CORE_ATOM, 0x49, 0x0e, EVENT_STORE_WALKS},
    {OLDER_CORES | CORE_ATOM, 0x85, 0x0e, EVENT_FETCH_WALKS},
    {OLDER_CORES, 0x0e, 0x01, EVENT_INSTRUCTIONS}, /* micro-ops issued */
    {OLDER_CORES, 0xc0, 0x01, EVENT_INSTRUCTIONS},
    {OLDER_CORES, 0xc2, 0x01, EVENT_INSTRUCTIONS}, /* micro-ops retired */
    {OLDER_CORES, 0xc4, 0x01, EVENT_CONDITIONAL_BRANCHES},
    {OLDER_CORES, 0xc4, 0x04, EVENT_BRANCHES},
    {OLDER_CORES, 0xc5, 0x04, EVENT_BRANCH_MISSES},
    {OLDER_CORES | CORE_GOLDEN_COVE, 0x51, 0x01, EVENT_L1D_MISSES},
    {CORE_HASWELL | CORE_ATOM, 0x80, 0x02, EVENT_L1I_MISSES},
    {CORE_SKYLAKE, 0x83, 0x02, EVENT_L1I_MISSES},
    {COVES, 0x11, 0x0e, EVENT_FETCH_WALKS},
    {COVES, 0x12, 0x0e, EVENT_LOAD_WALKS},
    {COVES, 0x13, 0x0e, EVENT_STORE_WALKS},
    {COVES, 0xcd, 0x02, EVENT_STORES},
    {CORE_ATOM, 0xd0, 0x05, EVENT_SLOW_LOADS},
    {CORE_ATOM, 0xd0, 0x06, EVENT_STORES},
    {CORE_GOLDEN_COVE, 0x03, 0x82, EVENT_NOTHING}, /* what load latency needs beside it */
    {CORE_GOLDEN_COVE, 0xc4, 0x11, EVENT_CONDITIONAL_BRANCHES},
    {CORE_LION_COVE, 0x51, 0x05, EVENT_L1D_MISSES},

    {AMD_CORES, 0x40, ANY_MASK, EVENT_LOADS_AND_STORES},
    {AMD_CORES, 0x76, ANY_MASK, EVENT_CYCLES},
    {AMD_CORES, 0x80, ANY_MASK, EVENT_FETCHES},
    {AMD_CORES, 0x81, ANY_MASK, EVENT_L1I_MISSES},
    {AMD_CORES, 0x84, ANY_MASK, EVENT_L1_ITLB_MISSES},
    {AMD_CORES, 0xc0, ANY_MASK, EVENT_INSTRUCTIONS},
    {AMD_CORES, 0xc1, ANY_MASK, EVENT_INSTRUCTIONS}, /* micro-ops retired */
    {AMD_CORES, 0xc2, ANY_MASK, EVENT_BRANCHES},
    {AMD_CORES, 0xc3, ANY_MASK, EVENT_BRANCH_MISSES},
    {AMD_CORES, 0xc4, ANY_MASK, EVENT_TAKEN_BRANCHES},
    {AMD_CORES, 0xc6, ANY_MASK, EVENT_FAR_BRANCHES},
    {AMD_CORES, 0xc8, ANY_MASK, EVENT_RETURNS},
    {CORE_K10, 0x41, ANY_MASK, EVENT_L1D_MISSES},
    {CORE_K10, 0x45, 0x07, EVENT_L1_DTLB_MISSES},
    {CORE_K10, 0x46, 0x07, EVENT_DATA_WALKS},
    {CORE_K10, 0x7d, 0x07, EVENT_L2_REFERENCES},
    {CORE_K10, 0x7e, 0x07, EVENT_L2_MISSES},
    {CORE_K10, 0x85, 0x03, EVENT_FETCH_WALKS},
    {CORE_K10, 0xd0, ANY_MASK, EVENT_FRONT_END_STALLS},
    {CORE_K10, 0xd1, ANY_MASK, EVENT_BACK_END_STALLS},
    {CORE_ZEN, 0x29, 0x01, EVENT_LOADS},
    {CORE_ZEN, 0x29, 0x02, EVENT_STORES},
    {CORE_ZEN, 0x29, 0x03, EVENT_LOADS_AND_STORES},
    {CORE_ZEN, 0x29, 0x07, EVENT_LOADS_AND_STORES},
    {CORE_ZEN, 0x45, 0xf0, EVENT_DATA_WALKS},
    {CORE_ZEN, 0x45, 0xff, EVENT_L1_DTLB_MISSES},
    {CORE_ZEN, 0x60, 0xc8, EVENT_L1D_MISSES},
    {CORE_ZEN, 0x60, 0xff, EVENT_L2_REFERENCES},
    {CORE_ZEN, 0x64, 0x09, EVENT_L2_MISSES},
    {CORE_ZEN, 0x85, 0x07, EVENT_FETCH_WALKS}, /* it has no coalesced pages */
    {CORE_ZEN, 0x85, 0xff, EVENT_FETCH_WALKS},
    {CORE_ZEN, 0x87, 0x01, EVENT_BACK_END_STALLS},
    {CORE_ZEN, 0x87, 0x02, EVENT_FRONT_END_STALLS},
    {CORE_ZEN, 0xa9, ANY_MASK, EVENT_FRONT_END_STALLS},
    {CORE_ZEN, 0xd1, ANY_MASK, EVENT_CONDITIONAL_BRANCHES},
    {CORE_ZEN, 0x120, 0x01, EVENT_CYCLES},
    {CORE_ZEN, 0xfff, ANY_MASK, EVENT_NOTHING}, /* the odd half of a counter pair */
};

#define MATCHED_BITS                                                                               \
    (SELECT_EVENT | SELECT_UNIT_MASK | SELECT_EDGE | SELECT_INVERT | SELECT_THRESHOLD |            \
     SELECT_HIGH_EVENT)

/* What top-down asks for. Many have a threshold or an edge, so these are whole codes. */
static const struct slot_code {
    unsigned designs;
    enum event event;
    u64 code;
} slot_codes[] = {
    {BIG_CORES, EVENT_FRONT_END_SLOTS, 0x019c},
    {BIG_CORES, EVENT_NEVER, 0x010401c3}, /* machine clears */
    {OLDER_CORES, EVENT_CYCLES, 0x023c},  /* with no sibling at work */
    {OLDER_CORES, EVENT_STARVED_CYCLES, 0x0400019c},
    {CORE_HASWELL, EVENT_RECOVERY_CYCLES, 0x0100030d},
    {CORE_SKYLAKE, EVENT_RECOVERY_CYCLES, 0x010d},
    {CORE_SKYLAKE, EVENT_RECOVERY_CYCLES, 0x0100010d},
    {CORE_SKYLAKE, EVENT_STALL_CYCLES, 0x040004a3},
    {CORE_SKYLAKE, EVENT_BACK_END_STALLS, 0x140014a3},
    {CORE_SKYLAKE, EVENT_RETIRED_SLOTS, 0x02a6}, /* cycles with one port in use */
    {CORE_SKYLAKE, EVENT_NEVER, 0x04a6},         /* with two */
    {CORE_SKYLAKE, EVENT_NEVER, 0x40a6},         /* with a full store buffer */
    {CORE_SKYLAKE, EVENT_NEVER, 0x04c2},         /* fused pairs */
    {COVES, EVENT_SLOTS, 0x01a4},
    {COVES, EVENT_BACK_END_SLOTS, 0x02a4},
    {COVES, EVENT_WASTED_SLOTS, 0x04a4},
    {COVES, EVENT_WASTED_SLOTS, 0x08a4},
    {COVES, EVENT_MEMORY_SLOTS, 0x10a4},
    {COVES, EVENT_NEVER, 0x01c2},            /* heavy operations */
    {CORE_GOLDEN_COVE, EVENT_NEVER, 0x10ad}, /* dropped micro-ops */
    {CORE_GOLDEN_COVE, EVENT_STARVED_CYCLES, 0x0600019c},
    {CORE_ATOM, EVENT_RETIRED_SLOTS, 0x00c2},
    {CORE_ATOM, EVENT_FRONT_END_SLOTS, 0x0071},
    {CORE_ATOM, EVENT_FRONT_END_SLOTS, 0x7271},
    {CORE_ATOM, EVENT_WASTED_SLOTS, 0x0073},
    {CORE_ATOM, EVENT_WASTED_SLOTS, 0x0473},
    {CORE_ATOM, EVENT_BACK_END_SLOTS, 0x0074},
    {CORE_ATOM, EVENT_CORE_SLOTS, 0x0174},
    {CORE_ATOM, EVENT_RETIRED_SLOTS, 0x02c2}, /* these three are Skymont's */
    {CORE_ATOM, EVENT_FRONT_END_SLOTS, 0x019c},
    {CORE_ATOM, EVENT_BACK_END_SLOTS, 0x02a4},
    {CORE_ZEN, EVENT_DISPATCHED_SLOTS, 0x07aa},
    {CORE_ZEN, EVENT_FRONT_END_SLOTS, 0x1000001a0},
    {CORE_ZEN, EVENT_STARVED_CYCLES, 0x1060001a0},
    {CORE_ZEN, EVENT_BACK_END_SLOTS, 0x100001ea0},
    {CORE_ZEN, EVENT_NEVER, 0x1000060a0}, /* the sibling's slots */
    {CORE_ZEN, EVENT_BACK_END_CYCLES, 0x02d6},
    {CORE_ZEN, EVENT_BACK_END_STALLS, 0xa2d6},
    {CORE_ZEN, EVENT_NEVER, 0x0096},      /* restarts */
    {CORE_ZEN, EVENT_NEVER, 0x1000000c2}, /* microcode */
};

static const struct second_code {
    unsigned designs;
    u16 code;
    unsigned which;
} second_codes[] = {
    {OLDER_CORES | CORE_ATOM, 0x01b7, OFFCORE_RSP_0},
    {OLDER_CORES, 0x01bb, OFFCORE_RSP_1},
    {CORE_ATOM, 0x02b7, OFFCORE_RSP_1},
    {COVES, 0x012a, OFFCORE_RSP_0},
    {COVES, 0x012b, OFFCORE_RSP_1},
    {CORE_SKYLAKE | CORE_GOLDEN_COVE, 0x01c6, PEBS_FRONTEND},
    {CORE_LION_COVE, 0x02c6, PEBS_FRONTEND},
    {CORE_LION_COVE, 0x03c6, PEBS_FRONTEND},
    {COVES, 0x40ad, PEBS_FRONTEND},
    {COVES, 0x04c2, PEBS_FRONTEND},
};

unsigned second_register_of(enum core_design design, u64 select)
{
    for (size_t i = 0; i < COUNT_OF(second_codes); i++)
        if (second_codes[i].designs & design &&
            second_codes[i].code == (select & (SELECT_EVENT | SELECT_UNIT_MASK)))
            return second_codes[i].which;
    return NO_SECOND_REGISTER;
}

static enum event event_of_second(unsigned which, u64 value)
{
    static const struct {
        bool is_of_front_end;
        enum event event;
        u64 value;
    } meanings[] = {
        {false, EVENT_LOAD_L2_MISSES, 0x10001}, /* demand reads of data, with any response */
        {false, EVENT_L2_MISSES, 0x10007},      /* also for ownership, and of code */
        {true, EVENT_NEVER, 0x08},              /* microcode */
        {true, EVENT_L1I_MISSES, 0x12},
        {true, EVENT_FETCH_WALKS, 0x15},
    };

    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (meanings[i].is_of_front_end == (which == PEBS_FRONTEND) && meanings[i].value == value)
            return meanings[i].event;
    return EVENT_END;
}

/* The cycles in which fewer than 16 instructions or micro-ops retire, which are all. */
static bool stands_for_cycles(enum core_design design, u64 select)
{
    u64 code =
        select & (SELECT_EVENT | SELECT_UNIT_MASK | SELECT_EDGE | SELECT_INVERT | SELECT_THRESHOLD);

    return design & OLDER_CORES && (code == 0x108000c0 || code == 0x108001c0 || code == 0x108001c2);
}

enum event event_of_select(enum core_design design, u64 select, u64 second)
{
    u64 unit_mask = field_of(select, SELECT_UNIT_MASK);

    if (stands_for_cycles(design, select))
        return EVENT_CYCLES;
    if (design & INTEL_CORES && select & (SELECT_EQUAL | SELECT_SECOND_UNIT_MASK))
        return EVENT_END;
    for (size_t i = 0; i < COUNT_OF(slot_codes); i++)
        if (slot_codes[i].designs & design && slot_codes[i].code == (select & MATCHED_BITS))
            return slot_codes[i].event;
    if (select & (SELECT_EDGE | SELECT_THRESHOLD))
        return EVENT_END;
    if (second_register_of(design, select) != NO_SECOND_REGISTER)
        return event_of_second(second_register_of(design, select), second);
    for (const struct event_code *code = codes; code < codes + COUNT_OF(codes); code++)
        if (code->designs & design && code->number == event_number(select) &&
            (code->unit_mask == unit_mask || code->unit_mask == ANY_MASK))
            return code->event;
    return EVENT_END;
}

/* Core cycles and reference cycles are one here. */
enum event event_of_fixed_counter(unsigned index)
{
    static const enum event events[] = {EVENT_INSTRUCTIONS, EVENT_CYCLES, EVENT_CYCLES,
                                        EVENT_SLOTS};

    return index < COUNT_OF(events) ? events[index] : EVENT_END;
}

/* Event 0 stands for a fixed counter, which the unit mask numbers from 1. */
static enum event event_of_code(enum core_design design, u64 code, u64 second)
{
    if (design & INTEL_CORES && !(code & ~SELECT_UNIT_MASK))
        return event_of_fixed_counter((unsigned)field_of(code, SELECT_UNIT_MASK) - 1);
    return event_of_select(design, code, second);
}

bool vpmu_counts_code(uint32_t signature, bool on_efficient_core, uint64_t code, uint64_t second)
{
    const struct profile *profile = vpmu_profiles;

    while (profile->name && profile->signature != signature)
        profile++;

    const struct core *core = on_efficient_core ? &profile->efficient_core : &profile->core;

    return event_of_code(core->design, code, second) < EVENT_NOTHING;
}
