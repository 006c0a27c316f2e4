/* When a record is written, and where. */
#include <inttypes.h>

#include "host/vpmu/cpu.h"
#include "host/vpmu/options.h"
#include "host/vpmu/pebs/record.h"
#include "host/vpmu/pebs/rules.h"
#include "host/vpmu/report.h"

/* Offsets in the debug store's area. */
enum {
    AREA_INDEX = 0x28,
    AREA_END = 0x30,
    AREA_THRESHOLD = 0x38,
    AREA_RELOADS = 0x40,
    AREA_FIXED_RELOADS_OF_FORMAT_4 = 0x80,
    AREA_FIXED_RELOADS = 0x140,
};

enum {
    /* Stalls cannot be foreseen. Longer ones move a sample of cycles to the end of its block. */
    STALL_ALLOWANCE = 1024,
};

void pebs_see_events(struct cpu *cpu, unsigned bit, u64 events, bool overflowed)
{
    struct pebs *pebs = &cpu->pebs;
    bool has_event_beyond = overflowed && (counter_at(&cpu->counters, bit)->value ||
                                           pebs_is_evenly_distributed(cpu, bit));

    if (has_event_beyond || (events && pebs->armed & BIT(bit)))
        pebs->due |= BIT(bit);
    else if (overflowed)
        pebs->armed |= BIT(bit);
}

static u64 room_of(struct cpu *cpu, unsigned bit)
{
    const struct counter *counter = counter_at(&cpu->counters, bit);
    u64 left = BIT(options.profile.width) - counter->value;
    u64 allowance = bits_if(counter->event == EVENT_CYCLES, STALL_ALLOWANCE);

    if ((cpu->pebs.armed | cpu->pebs.due) & BIT(bit))
        return 1;
    /* An instruction that reads and writes is two of these. */
    if (counter->event == EVENT_LOADS_AND_STORES)
        left /= 2;
    return left > allowance ? left - allowance : 1;
}

void pebs_plan(struct cpu *cpu, u64 running)
{
    struct pebs *pebs = &cpu->pebs;

    pebs->room = pebs->quiet_until = UINT64_MAX;
    for_each_bit(bit, running & pebs->counters)
    {
        pebs->room = lesser(pebs->room, room_of(cpu, (unsigned)bit));
        pebs->quiet_until = cpu_now(cpu) + pebs->room - lesser(pebs->room, LONGEST_BLOCK);
    }
    cpu_wake_at(cpu, pebs->quiet_until);
}

/* The processor neither faults here nor sets a page's bits. */
static bool transfer(struct cpu *cpu, u64 linear, u64 *words, unsigned count, bool is_write)
{
    u64 address = linear, left = count * sizeof(u64), physical;

    for (u8 *bytes = (u8 *)words; left;) {
        u64 size = lesser(left, PAGE_SIZE - address % PAGE_SIZE);

        if (!find_written_page(cpu->guest, address, &physical)) {
            violation(cpu->index,
                      "PEBS needs %#" PRIx64 ", which is not on a present and dirty page; it stops",
                      address);
            cpu->pebs.counters = 0;
            return false;
        }
        qemu.access_memory(physical, bytes, size, is_write);
        address += size;
        bytes += size;
        left -= size;
    }
    return true;
}

static bool read_area(struct cpu *cpu, u64 offset, u64 *value)
{
    return transfer(cpu, cpu->pebs.area + offset, value, 1, false);
}

static u64 reload_offset(unsigned bit)
{
    u64 fixed = options.profile.pebs_format == FIRST_ADAPTIVE_FORMAT
                    ? AREA_FIXED_RELOADS_OF_FORMAT_4
                    : AREA_FIXED_RELOADS;

    return bit < FIRST_FIXED_BIT ? AREA_RELOADS + bit * sizeof(u64)
                                 : fixed + (bit - FIRST_FIXED_BIT) * sizeof(u64);
}

static void check_set_up(struct cpu *cpu, unsigned bit)
{
    const char *fault = pebs_fault_of(cpu, bit);

    if (fault && !(cpu->pebs.reported & BIT(bit)))
        violation(cpu->index, "PEBS on counter %u, with code %#06x: %s", bit,
                  event_code(counter_at(&cpu->counters, bit)), fault);
    cpu->pebs.reported |= bits_if(fault, BIT(bit));
}

/* Where the buffer is full, the counter is not reloaded either. */
static void write_record(struct cpu *cpu, unsigned bit, const struct modelled_run *modelled)
{
    struct record record;
    u64 index, end, threshold, reload;

    check_set_up(cpu, bit);
    record_make(&record, cpu, bit, modelled);
    if (!read_area(cpu, AREA_INDEX, &index) || !read_area(cpu, AREA_END, &end) ||
        !read_area(cpu, AREA_THRESHOLD, &threshold) || !read_area(cpu, reload_offset(bit), &reload))
        return;

    u64 next = index + record.length * sizeof(u64);

    if (next > end || !transfer(cpu, index, record.words, record.length, true))
        return;
    transfer(cpu, cpu->pebs.area + AREA_INDEX, &next, 1, true);
    counter_at(&cpu->counters, bit)->value = reload & low_bits(options.profile.width);
    cpu->counters.global_status &= ~BIT(bit);
    if (next < threshold)
        return;
    cpu->counters.global_status |= STATUS_PEBS;
    if (options.counters_interrupt)
        counters_raise_pmi(cpu, STATUS_PEBS);
}

/* Silicon follows only some loads. The model follows all. */
static void count_slow_loads(struct cpu *cpu, const struct modelled_run *modelled)
{
    for (unsigned i = 0; i < modelled->access_count; i++) {
        const struct access *access = &modelled->accesses[i];

        cpu->events[EVENT_SLOW_LOADS] +=
            access->kinds & ACCESS_LOAD &&
            L1_HIT_CYCLES + lookup_latency(&access->first) > cpu->pebs.latency_threshold;
    }
}

void pebs_see_run(struct cpu *cpu, const struct modelled_run *modelled)
{
    struct pebs *pebs = &cpu->pebs;

    count_slow_loads(cpu, modelled);
    if (cpu_now(cpu) < pebs->quiet_until)
        return;
    counters_catch_up(cpu);
    for_each_bit(bit, pebs->due)
    {
        if (pebs->counters)
            write_record(cpu, (unsigned)bit, modelled);
    }
    pebs->armed &= ~pebs->due;
    pebs->due = 0;
}
