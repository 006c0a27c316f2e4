#include "host/events/corrections.h"

#include <string.h>

#include "lib/pmu/events.h"

#define EVENT_BITS (CODE_SELECT | CODE_UNIT_MASK)

/* A line holds only while libpfm4 gives its wrong code, so a mended library is left alone. */
static const struct {
    const char *name;
    u64 wrong, right;
} corrections[] = {
    {"ARITH:IDIV_ACTIVE", 0x08b0, 0x010008b0},
    {"ARITH:INT_DIVIDER_ACTIVE", 0x08b0, 0x010008b0},
    {"CPU_CLK_UNHALTED:CORE_P", 0x0000, 0x003c},
    {"CPU_CLK_UNHALTED:REF", 0x0100, 0x013c},
    {"INST_RETIRED:ANY", 0x01c0, 0x00c0},
    {"INT_MISC:UNKNOWN_BRANCH_CYCLES", 0x07ad, 0x40ad},
    {"MACRO_INSTS:FUSIONS_DECODED", 0x01d0, 0x01a6},
    {"MEM_LOAD_MISC_RETIRED:UC", 0x04c4, 0x04d4},
    {"MEM_TRANS_RETIRED:STORE_SAMPLE", 0x03cd, 0x02cd},
    {"MOVE_ELIMINATION:INT_ELIMINATED", 0x0458, 0x0158},
    {"MOVE_ELIMINATION:INT_NOT_ELIMINATED", 0x0158, 0x0458},
    {"TOPDOWN:BACKEND_BOUND_SLOTS", 0x0200, 0x02a4},
    {"TOPDOWN:BAD_SPEC_SLOTS", 0x0400, 0x04a4},
    {"TOPDOWN:BR_MISPREDICT_SLOTS", 0x0800, 0x08a4},
    {"TOPDOWN:MEMORY_BOUND_SLOTS", 0x1000, 0x10a4},
    {"UOPS_RETIRED:MS", 0x08c2, 0x04c2},
};

/* The only names that a select of 0 is right for. */
static const struct {
    const char *name;
    u64 code;
} fixed_events[] = {
    {"INST_RETIRED:ANY", CODE_OF_FIXED(0)},
    {"INST_RETIRED:PREC_DIST", CODE_OF_FIXED(0)},
    {"CPU_CLK_UNHALTED:CORE", CODE_OF_FIXED(1)},
    {"CPU_CLK_UNHALTED:THREAD", CODE_OF_FIXED(1)},
    {"CPU_CLK_UNHALTED:REF_TSC", CODE_INTEL_REF_CYCLES},
    {"UNHALTED_REFERENCE_CYCLES", CODE_INTEL_REF_CYCLES},
    {"TOPDOWN:SLOTS", CODE_INTEL_SLOTS},
};

static bool has_name(const char *full_name, const char *name)
{
    const char *own = strstr(full_name, "::") + strlen("::");

    return !strncmp(own, name, strlen(name)) && strchr(":", own[strlen(name)]);
}

bool correct_intel_code(const char *full_name, u64 *code)
{
    for (size_t i = 0; i < ARRAY_SIZE(corrections); i++) {
        u64 threshold_given = *code & CODE_THRESHOLD ? CODE_THRESHOLD : 0;

        if (has_name(full_name, corrections[i].name) &&
            (*code & EVENT_BITS) == corrections[i].wrong)
            *code = (*code & ~EVENT_BITS) | (corrections[i].right & ~threshold_given);
    }
    for (size_t i = 0; i < ARRAY_SIZE(fixed_events); i++) {
        if (has_name(full_name, fixed_events[i].name) &&
            (*code & EVENT_BITS) == fixed_events[i].code)
            return true;
    }
    return *code & CODE_SELECT;
}

u64 missing_second_value(const char *full_name)
{
    if (has_name(full_name, "UOPS_RETIRED:MS"))
        return 0x8;
    return has_name(full_name, "INT_MISC:UNKNOWN_BRANCH_CYCLES") ? 0x7 : 0;
}
