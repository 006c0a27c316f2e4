#include "host/vpmu/counters/events.h"

#include <stdatomic.h>

#include "host/vpmu/options.h"
#include "host/vpmu/report.h"

enum {
    ANY_MASK = 0x100,
    SELECT_LIMIT = 0x1000,
    FAMILY_K10 = 0x10,
};

struct event_code {
    u16 select, unit_mask;
    enum event event;
};

/* Every instruction is one micro-op, and the core is one slot wide. */
static const struct event_code intel_codes[] = {
    {0x00, 0x01, EVENT_INSTRUCTIONS},
    {0x08, ANY_MASK, EVENT_LOAD_WALKS},
    {0x0e, 0x01, EVENT_INSTRUCTIONS}, /* micro-ops issued */
    {0x12, ANY_MASK, EVENT_LOAD_WALKS},
    {0x13, ANY_MASK, EVENT_STORE_WALKS},
    {0x24, 0x3f, EVENT_L2_MISSES},
    {0x24, 0xff, EVENT_L2_REFERENCES},
    {0x2e, 0x41, EVENT_L3_MISSES},
    {0x2e, 0x4f, EVENT_L2_MISSES}, /* last-level references */
    {0x3c, ANY_MASK, EVENT_CYCLES},
    {0x49, ANY_MASK, EVENT_STORE_WALKS},
    {0x51, 0x01, EVENT_L1D_MISSES},
    {0x80, 0x02, EVENT_L1I_MISSES},
    {0x83, 0x02, EVENT_L1I_MISSES},
    {0x85, ANY_MASK, EVENT_FETCH_WALKS},
    {0xa4, 0x01, EVENT_CYCLES}, /* slots */
    {0xc0, 0x00, EVENT_INSTRUCTIONS},
    {0xc0, 0x01, EVENT_INSTRUCTIONS},
    {0xc2, 0x01, EVENT_INSTRUCTIONS}, /* micro-ops retired */
    {0xc2, 0x02, EVENT_INSTRUCTIONS},
    {0xc4, 0x00, EVENT_BRANCHES},
    {0xc4, 0x01, EVENT_CONDITIONAL_BRANCHES},
    {0xc4, 0x02, EVENT_CALLS},
    {0xc4, 0x04, EVENT_BRANCHES},
    {0xc4, 0x08, EVENT_RETURNS},
    {0xc4, 0x11, EVENT_CONDITIONAL_BRANCHES},
    {0xc4, 0x20, EVENT_TAKEN_BRANCHES},
    {0xc4, 0x40, EVENT_FAR_BRANCHES},
    {0xc5, 0x00, EVENT_BRANCH_MISSES},
    {0xc5, 0x04, EVENT_BRANCH_MISSES},
    {0xd0, 0x81, EVENT_LOADS},
    {0xd0, 0x82, EVENT_STORES},
    {0xd0, 0x83, EVENT_LOADS_AND_STORES},
    {0xd1, 0x01, EVENT_LOAD_L1_HITS},
    {0xd1, 0x08, EVENT_LOAD_L1_MISSES},
    {0xd1, 0x10, EVENT_LOAD_L2_MISSES},
    {0xd1, 0x20, EVENT_LOAD_L3_MISSES},
    {0, 0, EVENT_END},
};

static const struct event_code amd_codes[] = {
    {0x40, ANY_MASK, EVENT_LOADS_AND_STORES}, {0x45, ANY_MASK, EVENT_L1_DTLB_MISSES},
    {0x76, ANY_MASK, EVENT_CYCLES},           {0x80, ANY_MASK, EVENT_FETCHES},
    {0x81, ANY_MASK, EVENT_L1I_MISSES},       {0x84, ANY_MASK, EVENT_L1_ITLB_MISSES},
    {0x85, ANY_MASK, EVENT_FETCH_WALKS},      {0xc0, ANY_MASK, EVENT_INSTRUCTIONS},
    {0xc1, ANY_MASK, EVENT_INSTRUCTIONS}, /* micro-ops retired */
    {0xc2, ANY_MASK, EVENT_BRANCHES},         {0xc3, ANY_MASK, EVENT_BRANCH_MISSES},
    {0xc4, ANY_MASK, EVENT_TAKEN_BRANCHES},   {0xc6, ANY_MASK, EVENT_FAR_BRANCHES},
    {0xc8, ANY_MASK, EVENT_RETURNS},          {0, 0, EVENT_END},
};

static const struct event_code k10_codes[] = {
    {0x41, ANY_MASK, EVENT_L1D_MISSES},
    {0x46, ANY_MASK, EVENT_DATA_WALKS},
    {0x7d, ANY_MASK, EVENT_L2_REFERENCES},
    {0x7e, ANY_MASK, EVENT_L2_MISSES},
    {0xd0, ANY_MASK, EVENT_FRONT_END_STALLS},
    {0xd1, ANY_MASK, EVENT_BACK_END_STALLS},
    {0, 0, EVENT_END},
};

static const struct event_code zen_codes[] = {
    {0x29, 0x01, EVENT_LOADS},
    {0x29, 0x02, EVENT_STORES},
    {0x29, 0x03, EVENT_LOADS_AND_STORES},
    {0x29, 0x07, EVENT_LOADS_AND_STORES},
    {0x45, 0xf0, EVENT_DATA_WALKS},
    {0x60, 0xc8, EVENT_L1D_MISSES},
    {0x60, ANY_MASK, EVENT_L2_REFERENCES},
    {0x64, 0x09, EVENT_L2_MISSES},
    {0x87, 0x01, EVENT_BACK_END_STALLS},
    {0x87, 0x02, EVENT_FRONT_END_STALLS},
    {0xa9, ANY_MASK, EVENT_FRONT_END_STALLS},
    {0xd1, ANY_MASK, EVENT_CONDITIONAL_BRANCHES},
    {0x120, 0x01, EVENT_CYCLES},
    {0xfff, ANY_MASK, EVENT_NOTHING}, /* the odd half of a counter pair */
    {0, 0, EVENT_END},
};

static enum event search(const struct event_code *code, unsigned select, unsigned unit_mask)
{
    for (; code->event != EVENT_END; code++)
        if (code->select == select && (code->unit_mask == unit_mask || code->unit_mask == ANY_MASK))
            break;
    return code->event;
}

static enum event search_profile(unsigned select, unsigned unit_mask)
{
    if (options.profile.vendor == VENDOR_INTEL)
        return search(intel_codes, select, unit_mask);

    bool is_k10 = profile_family(&options.profile) == FAMILY_K10;
    enum event event = search(is_k10 ? k10_codes : zen_codes, select, unit_mask);

    return event != EVENT_END ? event : search(amd_codes, select, unit_mask);
}

enum event event_for_code(unsigned select, unsigned unit_mask, bool has_threshold)
{
    static atomic_bool told[SELECT_LIMIT];
    enum event event = has_threshold ? EVENT_END : search_profile(select, unit_mask);

    if (event != EVENT_END)
        return event;
    if (!atomic_exchange(&told[select], true))
        notice("event %#04x with unit mask %#04x%s is not modelled, and counts nothing", select,
               unit_mask, has_threshold ? " and a threshold or edge" : "");
    return EVENT_NOTHING;
}
