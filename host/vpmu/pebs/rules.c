#include "host/vpmu/pebs/rules.h"

#include "host/vpmu/cpu.h"
#include "host/vpmu/options.h"

enum {
    ANY_MASK = 0x100,
    NONE = 0,
    ALL = 0xffff,
    CODE_EVEN_INSTRUCTIONS = 0x01c0,
    CODE_LOAD_HELPER = 0x8203,
    LEAST_THRESHOLD = 3,
};

/* The first line that matches holds. The counter must be wired to the event besides. */
static const struct precise_event {
    unsigned designs;
    u16 first, last, unit_mask;
    u16 counters;
} precise_events[] = {
    {OLDER_CORES, 0xc0, 0xd4, ANY_MASK, ALL},       {OLDER_CORES, 0x00, 0xff, ANY_MASK, NONE},
    {CORE_GOLDEN_COVE, 0xc0, 0xc0, ANY_MASK, 0xfe}, {CORE_GOLDEN_COVE, 0xcd, 0xcd, 0x01, 0xfe},
    {CORE_LION_COVE, 0xcd, 0xcd, 0x01, 0x3fc},      {CORE_ATOM, 0xd0, 0xd0, 0x05, BIT(0) | BIT(1)},
    {INTEL_CORES, 0x00, 0xff, ANY_MASK, ALL},
};

static u16 counters_for(enum core_design design, u64 select)
{
    const struct precise_event *line = precise_events;
    u64 number = field_of(select, SELECT_EVENT), unit_mask = field_of(select, SELECT_UNIT_MASK);

    while (!(line->designs & design) || number < line->first || number > line->last ||
           (line->unit_mask != ANY_MASK && line->unit_mask != unit_mask))
        line++;
    return line->counters;
}

static bool load_helper_runs(const struct counters *counters)
{
    for (unsigned i = 0; i < GENERAL_LIMIT; i++) {
        const struct counter *counter = &counters->general[i];

        if (event_code(counter) == CODE_LOAD_HELPER && counter->select & SELECT_ENABLE &&
            counters->global_control & BIT(i))
            return true;
    }
    return false;
}

static const char *fault_of_latency(const struct cpu *cpu, unsigned bit)
{
    enum core_design design = cpu_core(cpu)->design;

    if (cpu->pebs.latency_threshold < LEAST_THRESHOLD)
        return "the latency threshold is under 3";
    if (design & OLDER_CORES && !(cpu->pebs.enable & BIT(FIRST_FIXED_BIT + bit)))
        return "its load latency bit in PEBS_ENABLE is clear";
    if (design == CORE_GOLDEN_COVE && !load_helper_runs(&cpu->counters))
        return "data sources are wrong unless another counter runs event 0x03 with unit mask 0x82";
    return NULL;
}

const char *pebs_fault_of(struct cpu *cpu, unsigned bit)
{
    const struct counter *counter = counter_at(&cpu->counters, bit);

    if (bit >= FIRST_FIXED_BIT)
        return NULL;
    if (!(counters_for(cpu_core(cpu)->design, counter->select) & BIT(bit)))
        return "its event is not precise on this counter";
    return counter->event == EVENT_SLOW_LOADS ? fault_of_latency(cpu, bit) : NULL;
}

bool pebs_is_evenly_distributed(struct cpu *cpu, unsigned bit)
{
    if (cpu_core(cpu)->design & OLDER_CORES)
        return event_code(counter_at(&cpu->counters, bit)) == CODE_EVEN_INSTRUCTIONS;
    if (cpu_core(cpu)->design == CORE_ATOM && options.profile.pebs_format > FIRST_ADAPTIVE_FORMAT &&
        bit == 1)
        return true;
    return bit == 0 || bit == FIRST_FIXED_BIT;
}
