#include "host/vpmu/pt/output.h"

#include <inttypes.h>

#include "host/vpmu/options.h"
#include "host/vpmu/report.h"

#define ENTRY_END       BIT(0)
#define ENTRY_INTERRUPT BIT(2)
#define ENTRY_STOP      BIT(4)
#define ENTRY_SIZE      BITS(9, 6)
#define ENTRY_ADDRESS   BITS(63, 12)

#define SELECTOR_ONES  BITS(6, 0)
#define SELECTOR_INDEX BITS(31, 7)

/* A part with one region interrupts when this much of it is left. */
enum {
    EARLY_INTERRUPT_BYTES = 512
};

static bool has_many_regions(void)
{
    return options.profile.pt.outputs & PT_HAS_MANY_REGIONS;
}

static u64 entry_index(const struct pt_output *output)
{
    return field_of(output->selector, SELECTOR_INDEX);
}

static void move_to_entry(struct pt_output *output, u64 index)
{
    output->selector = (u32)(as_field(index, SELECTOR_INDEX) | SELECTOR_ONES);
}

static u64 read_entry(const struct pt_output *output, u64 index)
{
    return read_physical(output->base + index * sizeof(u64), sizeof(u64));
}

static u64 region_size(u64 entry)
{
    return (u64)PAGE_SIZE << field_of(entry, ENTRY_SIZE);
}

static const char *check_entry(const struct cpu *cpu, u64 entry)
{
    const struct pt_output *output = &cpu->pt.output;
    u64 address = entry & ENTRY_ADDRESS;

    if (entry & ~(ENTRY_END | ENTRY_INTERRUPT | ENTRY_STOP | ENTRY_SIZE | ENTRY_ADDRESS) ||
        address >> cpu_physical_width(cpu))
        return "it sets reserved bits";
    if (!has_many_regions() && entry_index(output) > 0 && entry != (output->base | ENTRY_END))
        return "on this part entry 1 must be an END that points at its own table";
    if (entry & ENTRY_END) {
        if (entry_index(output) == 0)
            return "a table cannot start with END";
        return entry & (ENTRY_INTERRUPT | ENTRY_STOP) ? "END cannot go with INT or STOP" : NULL;
    }
    if (address % region_size(entry))
        return "its region is not aligned to its own size";
    if (APIC_PAGE - address < region_size(entry))
        return "its region covers the APIC's page";
    return output->offset >= region_size(entry) ? "the output offset is past its region" : NULL;
}

static bool accept_entry(struct cpu *cpu, u64 entry)
{
    const struct pt_output *output = &cpu->pt.output;
    const char *fault =
        output->base % PAGE_SIZE ? "the table is not aligned to 4 KiB" : check_entry(cpu, entry);

    if (fault) {
        violation(cpu->index,
                  "PT ends in error at ToPA entry %" PRIu64 " (%#" PRIx64
                  ") of the table at %#" PRIx64 ": %s",
                  entry_index(output), entry, output->base, fault);
        pt_halt(&cpu->pt, PT_STATUS_ERROR);
    }
    return !fault;
}

/* Follows an END, and caches the region's entry and the one after it. */
static void open_region(struct cpu *cpu, u64 entry)
{
    struct pt_output *output = &cpu->pt.output;

    while (accept_entry(cpu, entry)) {
        if (!(entry & ENTRY_END)) {
            output->entry = entry;
            output->following_entry = read_entry(output, entry_index(output) + 1);
            output->has_interrupted = false;
            return;
        }
        output->base = entry & ENTRY_ADDRESS;
        move_to_entry(output, 0);
        entry = read_entry(output, 0);
    }
}

static void check_cached_entries(const struct cpu *cpu)
{
    const struct pt_output *output = &cpu->pt.output;
    u64 index = entry_index(output);

    if (read_entry(output, index) != output->entry ||
        read_entry(output, index + 1) != output->following_entry)
        violation(cpu->index,
                  "a change to ToPA entry %" PRIu64 " or the next, in the table at %#" PRIx64
                  ", is ignored: they were cached while TraceEn was set",
                  index, output->base);
}

/* The pointers stay at the end of a STOP region, so software must move them before it goes on. */
static void close_region(struct cpu *cpu)
{
    struct pt_output *output = &cpu->pt.output;

    check_cached_entries(cpu);
    if (output->entry & ENTRY_STOP) {
        pt_halt(&cpu->pt, PT_STATUS_STOPPED);
        return;
    }
    output->offset = 0;
    move_to_entry(output, entry_index(output) + 1);
    open_region(cpu, output->following_entry);
}

static size_t write_to_region(struct cpu *cpu, u8 *bytes, size_t size)
{
    struct pt_output *output = &cpu->pt.output;
    u64 room = region_size(output->entry) - output->offset;
    u64 part = lesser(size, room);

    qemu.access_memory((output->entry & ENTRY_ADDRESS) + output->offset, bytes, part, true);
    output->offset += (u32)part;
    room -= part;
    if (output->entry & ENTRY_INTERRUPT && !output->has_interrupted &&
        room <= (has_many_regions() ? 0 : EARLY_INTERRUPT_BYTES)) {
        output->has_interrupted = true;
        counters_catch_up(cpu);
        if (options.counters_interrupt)
            counters_raise_pmi(cpu, STATUS_TOPA_PMI);
    }
    if (room == 0)
        close_region(cpu);
    return part;
}

static u64 range_mask(const struct pt_output *output)
{
    return output->selector | SELECTOR_ONES;
}

static size_t write_to_range(struct pt_output *output, u8 *bytes, size_t size)
{
    u64 part = lesser(size, range_mask(output) + 1 - output->offset);

    qemu.access_memory(output->base + output->offset, bytes, part, true);
    output->offset = (u32)((output->offset + part) & range_mask(output));
    return part;
}

static void open_range(struct cpu *cpu)
{
    const struct pt_output *output = &cpu->pt.output;
    u64 mask = range_mask(output);

    if (mask & (mask + 1) || output->base & mask || output->offset > mask) {
        violation(cpu->index,
                  "PT ends in error: base %#" PRIx64 ", mask %#" PRIx64
                  " and offset %#x do not make an aligned output range",
                  output->base, mask, output->offset);
        pt_halt(&cpu->pt, PT_STATUS_ERROR);
    }
}

void pt_output_start(struct cpu *cpu)
{
    if (cpu->pt.control & CTL_TOPA)
        open_region(cpu, read_entry(&cpu->pt.output, entry_index(&cpu->pt.output)));
    else
        open_range(cpu);
}

void pt_output_write(struct cpu *cpu, u8 *bytes, size_t size)
{
    for (size_t done = 0; done < size && cpu->pt.is_triggered;)
        done += cpu->pt.control & CTL_TOPA
                    ? write_to_region(cpu, bytes + done, size - done)
                    : write_to_range(&cpu->pt.output, bytes + done, size - done);
}
