#include "host/vpmu/counters/counters.h"

#include "host/vpmu/cpu.h"
#include "host/vpmu/options.h"

#define RDPMC_METRICS BIT(29)
#define RDPMC_FIXED   BIT(30)

#define for_each_bit(bit, mask)                                                                    \
    for (u64 rest = (mask), bit; rest && ((bit) = (u64)__builtin_ctzll(rest), true);               \
         rest &= rest - 1)

static struct counter *counter_at(struct counters *counters, u64 bit)
{
    return bit < FIRST_FIXED_BIT ? &counters->general[bit]
                                 : &counters->fixed[bit - FIRST_FIXED_BIT];
}

static u64 running(const struct counters *counters)
{
    if (counters->global_status & STATUS_COUNTERS_FROZEN)
        return 0;
    return counters->enabled & counters->global_control;
}

static bool counts_in_this_ring(const struct cpu *cpu, const struct counter *counter)
{
    return counter->select & (cpu->in_user_mode ? SELECT_USER : SELECT_KERNEL);
}

void counters_reset(struct cpu *cpu)
{
    struct counters *counters = &cpu->counters;
    bool has_more = cpu_is_performance_core(cpu);

    counters->general_count = options.profile.general_count + (has_more ? 2 : 0);
    counters->fixed_count = options.profile.fixed_count + (has_more ? 1 : 0);
    /* So that software which knows no global control still works. */
    counters->global_control = low_bits(counters->general_count);
}

void counters_raise_pmi(struct cpu *cpu, u64 status)
{
    struct counters *counters = &cpu->counters;

    counters->global_status |= status;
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
    counter->value += events;
    if (counter->value <= low_bits(options.profile.width))
        return;
    counter->value &= low_bits(options.profile.width);
    cpu->counters.global_status |= BIT(bit);
    if (counter->select & SELECT_INTERRUPT && options.counters_interrupt)
        counters_raise_pmi(cpu, BIT(bit));
}

void counters_catch_up(struct cpu *cpu)
{
    u64 were_running = running(&cpu->counters);

    for_each_bit(bit, cpu->counters.enabled)
    {
        struct counter *counter = counter_at(&cpu->counters, bit);
        u64 total = cpu->events[counter->event];

        if (were_running & BIT(bit) && counts_in_this_ring(cpu, counter))
            advance(cpu, counter, bit, total - counter->seen);
        counter->seen = total;
    }
}

/* Events come about once a cycle at most, so this wakes early or on time. */
void counters_plan(struct cpu *cpu)
{
    for_each_bit(bit, running(&cpu->counters))
    {
        const struct counter *counter = counter_at(&cpu->counters, bit);

        if (counts_in_this_ring(cpu, counter))
            cpu_wake_at(cpu, cpu_now(cpu) + BIT(options.profile.width) - counter->value);
    }
}

enum event counters_event_of(u64 select, unsigned high_event_bits)
{
    if (!(select & SELECT_ENABLE))
        return EVENT_NOTHING;
    return event_for_code((unsigned)field_of(select, SELECT_EVENT) | high_event_bits << 8,
                          (unsigned)field_of(select, SELECT_UNIT_MASK),
                          select & (SELECT_EDGE | SELECT_THRESHOLD));
}

void counters_select(struct cpu *cpu, unsigned bit, u64 select, enum event event)
{
    struct counter *counter = counter_at(&cpu->counters, bit);

    counter->select = select;
    counter->event = event;
    counter->seen = cpu->events[event];
    cpu->counters.enabled &= ~BIT(bit);
    cpu->counters.enabled |= bits_if(select & SELECT_ENABLE && event != EVENT_NOTHING, BIT(bit));
}

u64 counters_present(const struct cpu *cpu)
{
    return low_bits(cpu->counters.general_count) | low_bits(cpu->counters.fixed_count)
                                                       << FIRST_FIXED_BIT;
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

    if (index < counters->general_count)
        *value = counters->general[index].value;
    else if (index - RDPMC_FIXED < counters->fixed_count)
        *value = counters->fixed[index - RDPMC_FIXED].value;
    else if (index == RDPMC_METRICS && cpu_is_performance_core(cpu))
        *value = 0;
    else
        return false;
    return true;
}
