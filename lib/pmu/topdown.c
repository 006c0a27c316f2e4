#include "lib/pmu/topdown.h"

#include "lib/pmu/events.h"
#include "lib/string.h"

#define CAPABILITY_METRICS     BIT(15)
#define SKYMONT_FIXED_COUNTERS 0x70

#define AT_LEAST(n) ((u64)(n) << 24)
#define OCCURRENCES (AT_LEAST(1) | CODE_EDGE)

/* clang-format off */
#define LEVEL_1(input, code)  {NEEDED_ALWAYS, INPUT_##input, code}
#define LEVEL_2(input, code)  {NEEDED_AT_LEVEL_2, INPUT_##input, code}
#define WITH_SMT(input, code) {NEEDED_WITH_SIBLINGS, INPUT_##input, code}
#define EVENTS(...)           (const struct topdown_event[]){__VA_ARGS__, {0}}

#define BEFORE_ICE_LAKE(recovery)                                                                  \
    LEVEL_1(CYCLES, CODE_INTEL_CYCLES), LEVEL_1(RETIRING, 0x02c2), LEVEL_1(FRONT_END, 0x019c),     \
    LEVEL_1(ISSUED, 0x010e), LEVEL_1(RECOVERY, recovery),                                          \
    WITH_SMT(REFERENCE, 0x013c), WITH_SMT(REFERENCE_ALONE, 0x023c),                                \
    LEVEL_2(STARVED, 0x019c | AT_LEAST(4)), CAUSES_OF_FLUSHES

#define CAUSES_OF_FLUSHES LEVEL_2(BRANCH_MISSES, 0x00c5), LEVEL_2(CLEARS, 0x01c3 | OCCURRENCES)

#define KINDS_OF_STALLS(stores)                                                                    \
    LEVEL_2(STALLS, 0x04a3 | AT_LEAST(4)), LEVEL_2(LOAD_STALLS, 0x14a3 | AT_LEAST(20)),            \
    LEVEL_2(STORE_STALLS, stores), LEVEL_2(ONE_PORT, 0x02a6), LEVEL_2(TWO_PORTS, 0x04a6)

/* What stands in for PERF_METRICS where a hypervisor hides that. */
#define SLOTS_BY_EVENTS                                                                            \
    LEVEL_1(SLOTS, 0x01a4), LEVEL_1(RETIRING, 0x02c2), LEVEL_1(FRONT_END, 0x019c),                 \
    LEVEL_1(BACK_END, 0x02a4)

#define ICE_LAKE                                                                                   \
    LEVEL_1(DROPPED, 0x100d), LEVEL_1(FLUSHES, 0x010d | OCCURRENCES),                              \
    LEVEL_2(STARVED, 0x019c | AT_LEAST(5)), CAUSES_OF_FLUSHES,                                     \
    KINDS_OF_STALLS(0x40a6 | AT_LEAST(2))

#define ATOM(retiring, front_end, back_end)                                                        \
    LEVEL_1(CYCLES, CODE_INTEL_CYCLES), LEVEL_1(RETIRING, retiring),                               \
    LEVEL_1(FRONT_END, front_end), LEVEL_1(BACK_END, back_end)

#define ATOM_LEVEL_2                                                                               \
    LEVEL_2(FETCH_LATENCY, 0x7271), LEVEL_2(MISPREDICTS, 0x0473), LEVEL_2(CORE, 0x0174)

#define ZEN(width, restarts)                                                                       \
    LEVEL_1(CYCLES, 0x0076), LEVEL_1(RETIRING, 0x00c1), LEVEL_1(ISSUED, 0x07aa),                   \
    LEVEL_1(FRONT_END, 0x1000001a0), LEVEL_1(BACK_END, 0x100001ea0),                               \
    LEVEL_1(SIBLING, 0x1000060a0), LEVEL_2(STARVED, 0x1000001a0 | AT_LEAST(width)),                \
    LEVEL_2(BRANCH_MISSES, 0x00c3), LEVEL_2(CLEARS, restarts), LEVEL_2(STALLS, 0x02d6),            \
    LEVEL_2(LOAD_STALLS, 0xa2d6), LEVEL_2(HEAVY, 0x1000000c2)

const struct topdown_method topdown_methods[TOPDOWN_DESIGN_COUNT] = {
    [TOPDOWN_SANDY_BRIDGE] = {"Sandy Bridge", 4, 0, EVENTS(BEFORE_ICE_LAKE(0x030d | AT_LEAST(1)))},
    [TOPDOWN_SKYLAKE] = {"Skylake", 4, 0,
        EVENTS(BEFORE_ICE_LAKE(0x010d), KINDS_OF_STALLS(0x40a6),
               LEVEL_2(INSTRUCTIONS, CODE_INSTRUCTIONS), LEVEL_2(FUSED_PAIRS, 0x04c2))},
    [TOPDOWN_ICE_LAKE] = {"Ice Lake", 5, 0, EVENTS(SLOTS_BY_EVENTS, ICE_LAKE)},
    [TOPDOWN_ICE_LAKE_METRICS] = {"Ice Lake", 5, 4,
        EVENTS(LEVEL_1(SLOTS, CODE_INTEL_SLOTS), ICE_LAKE)},
    [TOPDOWN_GOLDEN_COVE] = {"Golden Cove", 6, 0,
        EVENTS(SLOTS_BY_EVENTS, LEVEL_1(DROPPED, 0x10ad), LEVEL_2(STARVED, 0x019c | AT_LEAST(6)),
               LEVEL_2(MISPREDICTS, 0x08a4), LEVEL_2(MEMORY, 0x10a4), LEVEL_2(HEAVY, 0x01c2))},
    [TOPDOWN_GOLDEN_COVE_METRICS] = {"Golden Cove", 6, 8,
        EVENTS(LEVEL_1(SLOTS, CODE_INTEL_SLOTS), LEVEL_1(DROPPED, 0x10ad))},
    [TOPDOWN_LION_COVE_METRICS] = {"Lion Cove", 8, 8, EVENTS(LEVEL_1(SLOTS, CODE_INTEL_SLOTS))},
    [TOPDOWN_TREMONT] = {"Tremont", 4, 0,
        EVENTS(ATOM(0x00c2, 0x0071, 0x0074), LEVEL_1(BAD_SPECULATION, 0x0673))},
    [TOPDOWN_GRACEMONT] = {"Gracemont", 5, 0, EVENTS(ATOM(0x00c2, 0x0071, 0x0074), ATOM_LEVEL_2)},
    [TOPDOWN_CRESTMONT] = {"Crestmont", 6, 0,
        EVENTS(ATOM(0x0072, 0x0071, 0x0074), LEVEL_1(BAD_SPECULATION, 0x0073), ATOM_LEVEL_2)},
    [TOPDOWN_SKYMONT] = {"Skymont", 8, 0,
        EVENTS(ATOM(0x02c2, 0x019c, 0x02a4), LEVEL_1(BAD_SPECULATION, 0x0073), ATOM_LEVEL_2)},
    [TOPDOWN_ZEN4] = {"Zen 4", 6, 0, EVENTS(ZEN(6, 0x0096))},
    [TOPDOWN_ZEN5] = {"Zen 5", 8, 0, EVENTS(ZEN(8, 0x019f))},
};
/* clang-format on */

/* The cores whose rules for counters do not tell their generation. */
static const struct {
    const char *model;
    enum topdown_design design;
} generations[] = {
    {"tremont", TOPDOWN_TREMONT},
    {"alderlake", TOPDOWN_GRACEMONT},
    {"alderlake-n", TOPDOWN_GRACEMONT},
    {"meteorlake", TOPDOWN_CRESTMONT},
    {"sierraforest", TOPDOWN_CRESTMONT},
    {"arrowlake", TOPDOWN_CRESTMONT}, /* Arrow Lake H has two of these beside its Skymonts */
    {"lunarlake", TOPDOWN_SKYMONT},
    {"pantherlake", TOPDOWN_SKYMONT},
    {"clearwaterforest", TOPDOWN_SKYMONT},
    {"zen4", TOPDOWN_ZEN4},
    {"zen5", TOPDOWN_ZEN5},
};

static enum topdown_design generation_of(const struct pmu_caps *caps)
{
    if (caps->rules == RULES_ATOM && caps->fixed & SKYMONT_FIXED_COUNTERS)
        return TOPDOWN_SKYMONT;
    for (size_t i = 0; i < ARRAY_SIZE(generations); i++) {
        if (!strcmp(caps->model->name, generations[i].model))
            return generations[i].design;
    }
    return TOPDOWN_NONE;
}

/* A hybrid part lists only what all its cores have, even where its E-cores are switched off. */
static bool has_metrics(const struct pmu_caps *caps, u64 capabilities)
{
    bool has_two_kinds = caps->model->cores[CORE_EFFICIENT].rules != RULES_NONE;

    return caps->is_hybrid ||
           (caps->fixed & SLOTS_COUNTER && (has_two_kinds || capabilities & CAPABILITY_METRICS));
}

enum topdown_design topdown_design_of(const struct pmu_caps *caps, u64 capabilities)
{
    if (caps->design == DESIGN_NONE || !caps->model)
        return TOPDOWN_NONE;
    switch (caps->rules) {
    case RULES_SANDY_BRIDGE:
        return TOPDOWN_SANDY_BRIDGE;
    case RULES_SKYLAKE:
        return TOPDOWN_SKYLAKE;
    case RULES_ICE_LAKE:
        return has_metrics(caps, capabilities) ? TOPDOWN_ICE_LAKE_METRICS : TOPDOWN_ICE_LAKE;
    case RULES_GOLDEN_COVE:
        return has_metrics(caps, capabilities) ? TOPDOWN_GOLDEN_COVE_METRICS : TOPDOWN_GOLDEN_COVE;
    case RULES_LION_COVE:
        return has_metrics(caps, capabilities) ? TOPDOWN_LION_COVE_METRICS : TOPDOWN_NONE;
    default:
        return generation_of(caps);
    }
}
