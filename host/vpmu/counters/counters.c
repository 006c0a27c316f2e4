#include "host/vpmu/counters/counters.h"

#include <stdatomic.h>

#include "host/vpmu/counters/wiring.h"
#include "host/vpmu/cpu.h"
#include "host/vpmu/options.h"
#include "host/vpmu/report.h"

#define RDPMC_METRICS BIT(29)
#define RDPMC_FIXED   BIT(30)

enum {
    FIXED_CYCLES_BIT = FIRST_FIXED_BIT + 1,
    EVENT_NUMBER_LIMIT = 0x1000,
};

/*
 * As under KVM, where the host's own events come first, and a guest's counter that finds no room
 * stands still. The host's first event is its watchdog's cycles, which on Intel takes a fixed
 * counter and so sends the guest's cycles to a general one.
 */
static u64 without_stolen(const struct counters *counters, u64 wanted)
{
    u64 rivals = counters->present & (low_bits(FIRST_FIXED_BIT) | BIT(FIXED_CYCLES_BIT));
    int room = __builtin_popcountll(rivals) - (int)options.stolen_counters;

    for_each_bit(bit, wanted & rivals)
    {
        wanted &= ~bits_if(--room < 0, BIT(bit));
    }
    return wanted;
}

static u64 running(const struct counters *counters)
{
    u64 wanted = counters->enabled & counters->global_control;

    if (counters->global_status & STATUS_COUNTERS_FROZEN)
        return 0;
    return options.stolen_counters ? without_stolen(counters, wanted) : wanted;
}

static bool counts_in_this_ring(const struct cpu *cpu, const struct counter *counter)
{
    return counter->select & (cpu->in_user_mode ? SELECT_USER : SELECT_KERNEL);
}

void counters_reset(struct cpu *cpu)
{
    struct counters *counters = &cpu->counters;
    const struct core *core = cpu_core(cpu);

    counters->present = low_bits(core->general_count) | (u64)core->fixed << FIRST_FIXED_BIT;
    /* So that software which knows no global control still works. */
    counters->global_control = low_bits(core->general_count);
    counters->debug_control = bits_if(options.starts_freezing, DEBUG_FREEZE_ON_PMI);
}

void counters_raise_pmi(struct cpu *cpu, u64 status)
{
    struct counters *counters = &cpu->counters;

    counters->global_status |= status;
    lbr_see_pmi(cpu);
    if (options.profile.vendor == VENDOR_INTEL && counters->debug_control & DEBUG_FREEZE_ON_PMI) {
        if (options.profile.version >= 4)
            counters->global_status |= STATUS_COUNTERS_FROZEN;
        else
            counters->global_control = 0;
    }
    apic_raise(cpu, SOURCE_PMI);
}

static void advance(struct cpu *cpu, struct counter *counter, u64 bit, u64 events)
{
    bool overflows = counter->value + events > low_bits(options.profile.width);

    counter->value = (counter->value + events) & low_bits(options.profile.width);
    if (cpu->pebs.counters & BIT(bit))
        pebs_see_events(cpu, (unsigned)bit, events, overflows);
    if (!overflows)
        return;
    cpu->counters.global_status |= BIT(bit);
    if (counter->select & SELECT_INTERRUPT && options.counters_interrupt)
        counters_raise_pmi(cpu, BIT(bit));
}

void counters_catch_up(struct cpu *cpu)
{
    u64 were_running = running(&cpu->counters);

    model_catch_up(cpu);
    slots_catch_up(cpu, were_running & BIT(FIRST_FIXED_BIT + SLOTS_INDEX) &&
                            cpu->counters.global_control & GLOBAL_METRICS &&
                            counts_in_this_ring(cpu, &cpu->counters.fixed[SLOTS_INDEX]));
    for_each_bit(bit, cpu->counters.enabled)
    {
        struct counter *counter = counter_at(&cpu->counters, bit);
        u64 total = cpu->events[counter->event];

        if (were_running & BIT(bit) && counts_in_this_ring(cpu, counter))
            advance(cpu, counter, bit, total - counter->seen);
        counter->seen = total;
    }
}

/* Only slots come more than about once a cycle, so this wakes early or on time. */
void counters_plan(struct cpu *cpu)
{
    u64 counting = 0;

    for_each_bit(bit, running(&cpu->counters))
    {
        const struct counter *counter = counter_at(&cpu->counters, bit);

        if (!counts_in_this_ring(cpu, counter))
            continue;
        cpu_wake_at(cpu, cpu_now(cpu) + (BIT(options.profile.width) - counter->value) /
                                            (counter->event >= EVENT_SLOTS ? WIDEST_CORE : 1));
        counting |= BIT(bit);
    }
    if (cpu->pebs.counters)
        pebs_plan(cpu, counting);
}

static enum event event_on(const struct cpu *cpu, unsigned bit, u64 select)
{
    static atomic_bool told[EVENT_NUMBER_LIMIT];

    if (!(select & SELECT_ENABLE))
        return EVENT_NOTHING;
    if (bit < FIRST_FIXED_BIT)
        wiring_check(cpu, bit, select);

    unsigned which = second_register_of(cpu_core(cpu)->design, select);
    u64 second = which == NO_SECOND_REGISTER ? 0 : cpu->counters.second[which];
    enum event event = bit < FIRST_FIXED_BIT
                           ? event_of_select(cpu_core(cpu)->design, select, second)
                           : event_of_fixed_counter(bit - FIRST_FIXED_BIT);

    if (event != EVENT_END)
        return event;
    if (!atomic_exchange(&told[event_number(select)], true))
        notice("event %#04x with unit mask %#04x%s is not modelled, and counts nothing",
               event_number(select), (unsigned)field_of(select, SELECT_UNIT_MASK),
               select & (SELECT_EDGE | SELECT_THRESHOLD) ? " and a threshold or edge" : "");
    return EVENT_NOTHING;
}

void counters_select(struct cpu *cpu, unsigned bit, u64 select)
{
    struct counter *counter = counter_at(&cpu->counters, bit);
    bool is_for_guests = options.profile.vendor == VENDOR_AMD &&
                         (select & (SELECT_GUEST_ONLY | SELECT_HOST_ONLY)) == SELECT_GUEST_ONLY;
    u64 not_of_event = bits_if(options.profile.vendor == VENDOR_INTEL, SELECT_ADAPTIVE);
    enum event event = is_for_guests ? EVENT_NOTHING : event_on(cpu, bit, select & ~not_of_event);

    counter->select = select;
    counter->event = event;
    counter->seen = cpu->events[event];
    cpu->counters.enabled &= ~BIT(bit);
    cpu->counters.enabled |= bits_if(event != EVENT_NOTHING, BIT(bit));
}

bool counters_need_model(struct cpu *cpu)
{
    struct counters *counters = &cpu->counters;

    for_each_bit(bit, running(counters))
    {
        enum event event = counter_at(counters, bit)->event;

        if (event != EVENT_INSTRUCTIONS && event != EVENT_BRANCHES)
            return true;
    }
    return false;
}

bool counters_read_by_index(struct cpu *cpu, u32 index, u64 *value)
{
    const struct counters *counters = &cpu->counters;

    if (index < FIRST_FIXED_BIT && counters_have(counters, index))
        *value = counters->general[index].value;
    else if (index >= RDPMC_FIXED && counters_have(counters, index - RDPMC_FIXED + FIRST_FIXED_BIT))
        *value = counters->fixed[index - RDPMC_FIXED].value;
    else if (index == RDPMC_METRICS && cpu_has_metrics(cpu))
        *value = metrics_read(cpu, 0);
    else
        return false;
    return true;
}
