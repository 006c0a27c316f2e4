#include "lib/pmu/pebs.h"

#include "lib/pmu/events.h"
#include "lib/pmu/placement.h"

#define CAPABILITY_REGISTERS BIT(7)
#define CAPABILITY_BASELINE  BIT(14)
#define MISC_PEBS_IS_OFF     BIT(12)

/* The sixth adds only a group that we never ask for. */
#define LAST_FORMAT 6

#define CODE_EVENT         (CODE_SELECT | CODE_UNIT_MASK)
#define CODE_BRANCHES      0x00c4
#define CODE_BRANCH_MISSES 0x00c5
#define CODE_MICRO_OPS     0x01c2
#define CODE_ALL_STORES    0x82d0
#define CODE_LOAD_HELPER   0x8203
#define ALL_BRANCHES_MASK  0x0400

/* Fewer than 16 of them retire in every cycle. */
#define AS_CYCLES(code) ((code) | CODE_INVERT | (u64)16 << 24)

#define SELECT_ACCESSES       0xd0
#define LAST_SELECT_OF_LOADS  0xd4
#define UNIT_MASK_OF_LOADS    0x0100
#define UNIT_MASK_OF_STORES   0x0200
#define UNIT_MASK_OF_ACCESSES (UNIT_MASK_OF_LOADS | UNIT_MASK_OF_STORES)

#define FIXED_0           BIT(FIRST_FIXED_COUNTER)
#define ANY               UINT64_MAX
#define FIRST_FOUR        0xf
#define LEAST_EVEN_PERIOD 128

static const struct design {
    u64 counters, even_counters;
    u64 cycles;           /* the event that stands for them; 0 where they are precise themselves */
    u16 loads, stores;    /* their codes */
    u16 load_counters;    /* stores keep to the rules of ordinary events */
    bool is_by_list;      /* only events of retirement are precise, and none with a threshold */
    bool has_addresses;   /* any event of loads or stores gives them */
    bool has_long_period; /* on the even counters */
} designs[PEBS_DESIGN_COUNT] = {
    /* clang-format off */
    [PEBS_UNKNOWN]      = {.counters = ANY},
    [PEBS_NEHALEM]      = {.counters = FIRST_FOUR, .cycles = AS_CYCLES(CODE_INSTRUCTIONS),
                           .loads = 0x100b, .load_counters = FIRST_FOUR, .is_by_list = true},
    [PEBS_SANDY_BRIDGE] = {.counters = FIRST_FOUR, .cycles = AS_CYCLES(CODE_MICRO_OPS),
                           .loads = 0x01cd, .load_counters = BIT(3), .stores = 0x02cd,
                           .is_by_list = true},
    [PEBS_IVY_BRIDGE]   = {FIRST_FOUR, FIRST_FOUR, AS_CYCLES(CODE_MICRO_OPS),
                           .loads = 0x01cd, .load_counters = BIT(3), .stores = 0x02cd,
                           .is_by_list = true},
    [PEBS_HASWELL]      = {FIRST_FOUR, FIRST_FOUR, AS_CYCLES(CODE_MICRO_OPS),
                           .loads = 0x01cd, .load_counters = FIRST_FOUR, .stores = CODE_ALL_STORES,
                           .is_by_list = true, .has_addresses = true},
    [PEBS_SKYLAKE]      = {FIRST_FOUR, FIRST_FOUR, AS_CYCLES(CODE_INSTRUCTIONS),
                           .loads = 0x01cd, .load_counters = FIRST_FOUR, .stores = CODE_ALL_STORES,
                           .is_by_list = true, .has_addresses = true},
    [PEBS_ICE_LAKE]     = {ANY, ANY, .loads = 0x01cd, .load_counters = 0xff,
                           .stores = CODE_ALL_STORES, .has_addresses = true},
    [PEBS_GOLDEN_COVE]  = {ANY, FIXED_0 | BIT(0), .loads = 0x01cd, .load_counters = 0xfe,
                           .stores = 0x02cd, .has_addresses = true, .has_long_period = true},
    [PEBS_REDWOOD_COVE] = {ANY, FIXED_0 | BIT(0), .loads = 0x01cd, .load_counters = 0xfe,
                           .stores = 0x02cd, .has_addresses = true, .has_long_period = true},
    [PEBS_LION_COVE]    = {ANY, FIXED_0 | BIT(0), .loads = 0x01cd, .load_counters = 0x3fc,
                           .stores = 0x02cd, .has_addresses = true, .has_long_period = true},
    [PEBS_SILVERMONT]   = {.counters = BIT(0), .is_by_list = true},
    [PEBS_GOLDMONT]     = {BIT(0), BIT(0), .has_addresses = true},
    [PEBS_TREMONT]      = {ANY, FIXED_0 | BIT(0), .has_addresses = true},
    [PEBS_GRACEMONT]    = {ANY, FIXED_0 | BIT(0), .loads = 0x05d0, .load_counters = 0x3,
                           .stores = 0x06d0, .has_addresses = true},
    [PEBS_CRESTMONT]    = {ANY, FIXED_0 | 0x3, .loads = 0x05d0, .load_counters = 0x3,
                           .stores = 0x06d0, .has_addresses = true},
    /* clang-format on */
};

struct pebs_caps pebs_caps_of(const struct pmu_caps *caps, u64 capabilities, u64 misc_enable)
{
    struct pebs_caps pebs = {PEBS_ABSENT, .format = (u8)bit_field(capabilities, 11, 8)};
    bool is_new = pebs.format >= PEBS_FIRST_ADAPTIVE_FORMAT;

    if (!caps->has_debug_store)
        return pebs;
    if (misc_enable & MISC_PEBS_IS_OFF)
        pebs.presence = PEBS_HIDDEN;
    else if (!pebs.format || pebs.format > LAST_FORMAT)
        pebs.presence = PEBS_OTHER_FORMAT;
    else if (caps->pebs_design == PEBS_UNKNOWN && !is_new)
        pebs.presence = PEBS_UNKNOWN_CORE;
    else
        pebs.presence = PEBS_PRESENT;
    pebs.is_adaptive = is_new && capabilities & CAPABILITY_BASELINE;
    pebs.has_addresses = !is_new || pebs.is_adaptive;
    pebs.has_registers = is_new ? pebs.is_adaptive : capabilities & CAPABILITY_REGISTERS;
    return pebs;
}

const char *pebs_why_absent(const struct pmu_caps *caps, const struct pebs_caps *pebs)
{
    switch (pebs->presence) {
    case PEBS_UNTOLD:
        return "the board's image is too old for PEBS";
    case PEBS_OTHER_FORMAT:
        return "this processor's PEBS has a format other than 1 to 6";
    case PEBS_UNKNOWN_CORE:
        return "it is not known which events this processor's PEBS takes";
    default:
        break;
    }
    if (caps->cpu.in_hypervisor && caps->cpu.vendor == VENDOR_INTEL)
        return "this virtual machine is given no PEBS";
    return pebs->presence == PEBS_HIDDEN ? "this processor has PEBS switched off"
                                         : "this processor has no PEBS";
}

enum precision pebs_best_precision(const struct pmu_caps *caps, const struct pebs_caps *pebs)
{
    if (pebs->presence != PEBS_PRESENT)
        return PRECISION_NONE;
    if (pebs->format < PEBS_FIRST_EXACT_FORMAT)
        return PRECISION_STEADY;
    return designs[caps->pebs_design].even_counters ? PRECISION_EVEN : PRECISION_EXACT;
}

static enum pebs_access access_of_store(enum pebs_design design)
{
    return design <= PEBS_ICE_LAKE ? PEBS_L1_STORE : PEBS_TRACED_STORE;
}

enum pebs_access pebs_access_of(enum pebs_design design, u64 code)
{
    const struct design *facts = &designs[design];
    u64 event = code & CODE_EVENT, select = code & CODE_SELECT;

    if (event && event == facts->loads)
        return PEBS_TIMED_LOAD;
    if (event && event == facts->stores)
        return access_of_store(design);
    if (!facts->has_addresses || select < SELECT_ACCESSES || select > LAST_SELECT_OF_LOADS)
        return PEBS_NO_ACCESS;
    if (select > SELECT_ACCESSES || (code & UNIT_MASK_OF_ACCESSES) == UNIT_MASK_OF_LOADS)
        return PEBS_LOAD;
    return (code & UNIT_MASK_OF_ACCESSES) == UNIT_MASK_OF_STORES ? PEBS_STORE : PEBS_NO_ACCESS;
}

u64 pebs_timed_load_code(enum pebs_design design)
{
    return designs[design].loads;
}

u64 pebs_store_code(enum pebs_design design)
{
    return designs[design].stores;
}

u64 pebs_helper_code(enum pebs_design design, u64 code)
{
    return design == PEBS_GOLDEN_COVE && pebs_access_of(design, code) == PEBS_TIMED_LOAD
               ? CODE_LOAD_HELPER
               : 0;
}

u64 pebs_precise_form(enum pebs_design design, u64 code, enum precision precision)
{
    const struct design *facts = &designs[design];

    if (!facts->cycles)
        return code;
    if (code == CODE_INTEL_CYCLES)
        return precision == PRECISION_EVEN ? AS_CYCLES(CODE_PREC_DIST) : facts->cycles;
    if (code == CODE_INSTRUCTIONS && facts->even_counters)
        return CODE_PREC_DIST;
    if ((code == CODE_BRANCHES || code == CODE_BRANCH_MISSES) && design != PEBS_NEHALEM)
        return code | ALL_BRANCHES_MASK;
    return code;
}

/* Any other event counts as usual, and never writes a record. */
static bool is_on_the_list(enum pebs_design design, u64 code)
{
    u64 select = code & CODE_SELECT;

    if (code & ~CODE_EVENT)
        return code == designs[design].cycles || code == AS_CYCLES(CODE_PREC_DIST);
    if (design == PEBS_NEHALEM && (select == 0x0b || select == 0x0c || select == 0x0f))
        return true; /* retired accesses */
    if (design == PEBS_SILVERMONT && (select == 0x03 || select == 0x04))
        return true; /* likewise */
    return select >= CODE_INSTRUCTIONS && select <= LAST_SELECT_OF_LOADS;
}

u64 pebs_counters_for(const struct pmu_caps *caps, const struct pebs_caps *pebs, u64 code,
                      enum precision precision)
{
    const struct design *facts = &designs[caps->pebs_design];
    u64 counters = facts->counters & (pebs->is_adaptive ? ANY : caps->general);

    if (!code || precision > pebs_best_precision(caps, pebs) ||
        (facts->is_by_list && !is_on_the_list(caps->pebs_design, code)))
        return 0;
    if (precision == PRECISION_EVEN)
        counters &= facts->even_counters;
    if (code == facts->loads)
        return counters & caps->general & facts->load_counters;
    if (facts->has_long_period && (code & CODE_SELECT) == CODE_INSTRUCTIONS)
        counters &= ~BIT(0);
    return counters & pmu_counters_for(caps, code);
}

bool pebs_takes_next_event(enum pebs_design design, u64 code, unsigned counter)
{
    if (designs[design].cycles)
        return (code & CODE_EVENT) != CODE_PREC_DIST;
    if (design == PEBS_ICE_LAKE || design == PEBS_UNKNOWN)
        return counter != FIRST_FIXED_COUNTER;
    return !(designs[design].even_counters & BIT(counter));
}

u32 pebs_least_period(enum pebs_design design, unsigned counter)
{
    const struct design *facts = &designs[design];

    return facts->has_long_period && facts->even_counters & BIT(counter) ? LEAST_EVEN_PERIOD : 0;
}
