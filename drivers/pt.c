#include "drivers/pt.h"

#include "arch/instructions.h"
#include "arch/msr.h"
#include "arch/paging.h"
#include "lib/string.h"

#define MSR_PLATFORM_INFO    0xce
#define MSR_RTIT_OUTPUT_BASE 0x560
#define MSR_RTIT_OUTPUT_MASK 0x561
#define MSR_RTIT_CTL         0x570
#define MSR_RTIT_STATUS      0x571
#define MSR_RTIT_CR3_MATCH   0x572
#define MSR_RTIT_ADDR_A(n)   (0x580 + 2 * (n))
#define MSR_RTIT_ADDR_B(n)   (0x581 + 2 * (n))

#define STATUS_ERROR   BIT(4)
#define STATUS_STOPPED BIT(5)

#define OUTPUT_FIXED_ONES   0x7f
#define OUTPUT_ENTRY_SHIFT  7
#define OUTPUT_OFFSET_SHIFT 32

#define TOPA_END        BIT(0)
#define TOPA_INT        BIT(2)
#define TOPA_STOP       BIT(4)
#define TOPA_SIZE_SHIFT 6

/* A single-entry part interrupts ahead of the region's end, and is then moved to the next. */
#define SINGLE_ENTRY_MARGIN 1024

_Static_assert(PT_MAX_REGIONS < TABLE_ENTRIES, "one page holds every entry and the END");

size_t topa_tables_size(const struct topa *topa)
{
    return topa->single_entry ? topa->region_count * PAGE_SIZE : PAGE_SIZE;
}

static size_t region_at(const struct topa *topa, u64 position)
{
    return position / topa->region_size % topa->region_count;
}

static u64 *entry_of(const struct topa *topa, size_t region)
{
    return &topa->tables[topa->single_entry ? region * TABLE_ENTRIES : region];
}

static u64 table_holding(const u64 *entry)
{
    return align_down(physical_address(entry), PAGE_SIZE);
}

void topa_build(struct topa *topa)
{
    u64 size_code = (u64)__builtin_ctzll(topa->region_size / PAGE_SIZE) << TOPA_SIZE_SHIFT;

    for (size_t region = 0; region < topa->region_count; region++) {
        u64 *entry = entry_of(topa, region);

        /* Without STOP, a table of one region would lap itself. */
        entry[0] =
            topa->regions[region] | size_code | TOPA_INT | (topa->single_entry ? TOPA_STOP : 0);
        entry[1] = table_holding(entry) | TOPA_END;
    }
    topa->guard = topa->tables;
}

struct bytes topa_bytes_at(const struct topa *topa, u64 position)
{
    u64 offset = position % topa->region_size;

    return (struct bytes){direct_map(topa->regions[region_at(topa, position)] + offset),
                          topa->region_size - offset};
}

/*
 * Every start and stop is this one instruction, so a trace of ring 0 resumes in the function in
 * which it paused.
 */
static __attribute__((noinline)) void write_control(u64 control)
{
    msr_write(MSR_RTIT_CTL, control);
}

void pt_reset(void)
{
    /* While TraceEn is set, a write may change nothing else. */
    msr_clear_bits(MSR_RTIT_CTL, RTIT_CTL_TRACE_EN);
    write_control(0);
    msr_write(MSR_RTIT_STATUS, 0);
}

u8 pt_nominal_ratio(void)
{
    u64 info;

    return msr_try_read(MSR_PLATFORM_INFO, &info) ? (u8)bit_field(info, 15, 8) : 0;
}

void pt_load_filters(const struct pt_settings *settings)
{
    if (settings->control & RTIT_CTL_CR3_FILTER)
        msr_write(MSR_RTIT_CR3_MATCH, align_down(settings->cr3, PAGE_SIZE));
    for (u32 i = 0; i < PT_MAX_RANGES; i++) {
        if (settings->control & RTIT_CTL_ADDR_CFG(i)) {
            msr_write(MSR_RTIT_ADDR_A(i), settings->ranges[i].first);
            msr_write(MSR_RTIT_ADDR_B(i), settings->ranges[i].last);
        }
    }
}

/* Tracing must be off: the CPU caches entries. */
static void move_guard(struct topa *topa, u64 limit)
{
    *topa->guard &= ~TOPA_STOP;
    topa->guard = entry_of(topa, region_at(topa, limit - 1));
    *topa->guard |= TOPA_STOP;
}

void pt_start(u64 control, struct topa *topa, u64 position, u64 limit)
{
    const u64 *entry = entry_of(topa, region_at(topa, position));
    u64 index = physical_address(entry) % PAGE_SIZE / sizeof(*entry);

    if (!topa->single_entry)
        move_guard(topa, limit);
    msr_write(MSR_RTIT_OUTPUT_BASE, table_holding(entry));
    msr_write(MSR_RTIT_OUTPUT_MASK, position % topa->region_size << OUTPUT_OFFSET_SHIFT |
                                        index << OUTPUT_ENTRY_SHIFT | OUTPUT_FIXED_ONES);
    msr_write(MSR_RTIT_STATUS, 0); /* a byte count of 0 asks for a PSB */
    write_control(control | RTIT_CTL_TRACE_EN);
}

/* PAD packets are zeros. */
static u64 pad_to_next_region(const struct topa *topa, u64 position)
{
    struct bytes rest = topa_bytes_at(topa, position);

    if (rest.size > SINGLE_ENTRY_MARGIN)
        return position;
    memset((u8 *)rest.data, 0, rest.size);
    return position + rest.size;
}

static bool has_stop_range(u64 control)
{
    for (u32 i = 0; i < PT_MAX_RANGES; i++) {
        if (rtit_get(control, RTIT_CTL_ADDR_CFG(i)) == PT_RANGE_STOP)
            return true;
    }
    return false;
}

enum pt_ending pt_stop(u64 control, const struct topa *topa, u64 *position)
{
    /* The output MSRs and the memory are stale until clearing TraceEn flushes the packets. */
    write_control(control);
    full_fence();

    u64 status = msr_read(MSR_RTIT_STATUS), output = msr_read(MSR_RTIT_OUTPUT_MASK);
    u64 offset = MIN(output >> OUTPUT_OFFSET_SHIFT, topa->region_size);
    u64 region =
        topa->single_entry ? region_at(topa, *position) : bit_field(output, 31, OUTPUT_ENTRY_SHIFT);
    u64 written = (region * topa->region_size + offset - *position) % topa_size(topa);
    bool is_at_guard = status & STATUS_STOPPED && offset == topa->region_size;

    *position += is_at_guard && !written ? topa_size(topa) : written;
    if (topa->single_entry)
        *position = pad_to_next_region(topa, *position);
    if (status & STATUS_ERROR)
        return PT_ENDED_BY_ERROR;
    if (!(status & STATUS_STOPPED))
        return PT_ENDED_BY_US;
    /* Nothing promises the offset at which a single-entry part stops. */
    return is_at_guard || !has_stop_range(control) ? PT_ENDED_FULL : PT_ENDED_IN_RANGE;
}
