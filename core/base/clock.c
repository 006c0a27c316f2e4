#include "core/base/clock.h"

#include "arch/processor.h"
#include "drivers/acpi.h"
#include "drivers/hpet.h"
#include "drivers/lapic.h"
#include "drivers/pit.h"
#include "drivers/power.h"

#define GUESSED_HZ      2000000000
#define FASTEST_TSC_HZ  10000000000
#define MEASURE_MS      5
#define MEASUREMENTS    3
#define AGREEING_PARTS  2000
#define READS_PER_POINT 8

/* The APIC timer may count at only 1.5 MHz, and one count in this many is every sleep's error. */
#define APIC_COUNTS_WANTED 10000
#define APIC_STEP_NS       (200 * NS_PER_US)
#define APIC_STEP_LIMIT    50

typedef unsigned __int128 u128;

/* A counter that counts up and wraps. */
struct counter {
    const char *name;
    u32 (*read)(void);
    u32 mask;
    u64 hz;
};

struct reading {
    u64 time;
    u32 count;
};

static u64 tsc_hz, apic_timer_hz, ns_per_tick, ticks_per_ns, wall_offset;
static const char *reference;

/* Of several readings, the quickest: no SMI or hypervisor came between its two halves. */
static struct reading read_against_tsc(u32 (*read)(void))
{
    struct reading best = {0};
    u64 best_width = UINT64_MAX;

    for (int i = 0; i < READS_PER_POINT; i++) {
        u64 before = clock_now();
        u32 count = read();
        u64 width = clock_now() - before;

        if (width < best_width) {
            best = (struct reading){before + width / 2, count};
            best_width = width;
        }
    }
    return best;
}

/* 0 if the counter stands still. */
static u64 measure_once(const struct counter *counter)
{
    struct reading first = read_against_tsc(counter->read);
    u64 wanted = counter->hz * MEASURE_MS / 1000;
    u64 give_up = first.time + FASTEST_TSC_HZ / 1000 * MEASURE_MS;

    while (((counter->read() - first.count) & counter->mask) < wanted && clock_now() < give_up)
        spin_hint();

    struct reading last = read_against_tsc(counter->read);
    u64 counted = (last.count - first.count) & counter->mask;
    return counted < wanted ? 0 : (last.time - first.time) * counter->hz / counted;
}

/*
 * An interruption long enough to wrap the counter makes the TSC look fast, so the lowest wins.
 * Two that agree have had none.
 */
static bool measure(const struct counter *counter)
{
    bool is_confirmed = false;

    for (int i = 0; i < MEASUREMENTS && !is_confirmed; i++) {
        u64 hz = measure_once(counter);

        is_confirmed = MAX(hz, tsc_hz) - MIN(hz, tsc_hz) < tsc_hz / AGREEING_PARTS;
        if (hz && (!tsc_hz || hz < tsc_hz))
            tsc_hz = hz;
    }
    reference = tsc_hz ? counter->name : NULL;
    return tsc_hz != 0;
}

static void find_tsc_rate(void)
{
    tsc_hz = cpu_features.tsc_hz;
    reference = "CPUID";
    if (tsc_hz)
        return;
    if (hpet_hz() && measure(&(struct counter){"HPET", hpet_read_counter, UINT32_MAX, hpet_hz()}))
        return;
    if (acpi_machine.pm_timer_port &&
        measure(&(struct counter){"PM timer", pm_timer_read, PM_TIMER_MASK, PM_TIMER_HZ}))
        return;
    pit_start_counting();
    if (measure(&(struct counter){"PIT", pit_read_counter, UINT16_MAX, PIT_HZ}))
        return;
    tsc_hz = cpu_features.nominal_hz ? cpu_features.nominal_hz : GUESSED_HZ;
    reference = cpu_features.nominal_hz ? "the nominal frequency" : NULL;
}

static void find_apic_timer_rate(void)
{
    lapic_timer_start(UINT32_MAX);

    struct reading first = read_against_tsc(lapic_timer_remaining), last = first;
    for (int i = 0; i < APIC_STEP_LIMIT && first.count - last.count < APIC_COUNTS_WANTED; i++) {
        clock_spin(APIC_STEP_NS);
        last = read_against_tsc(lapic_timer_remaining);
    }
    lapic_timer_start(0);
    apic_timer_hz = (u64)(first.count - last.count) * tsc_hz / (last.time - first.time);
}

void clock_init(u64 wall_time)
{
    find_tsc_rate();
    pit_stop();
    ns_per_tick = (NS_PER_SECOND << 32) / tsc_hz;
    ticks_per_ns = (tsc_hz / 1000 << 32) / NS_PER_MS;
    find_apic_timer_rate();
    clock_set_wall_time(wall_time);
}

u64 clock_hz(void)
{
    return tsc_hz;
}

const char *clock_reference(void)
{
    return reference;
}

static u64 scale(u64 value, u64 factor)
{
    u128 product = (u128)value * factor >> 32;

    return product > UINT64_MAX ? UINT64_MAX : (u64)product;
}

u64 clock_to_ns(u64 ticks)
{
    return scale(ticks, ns_per_tick);
}

u64 clock_from_ns(u64 ns)
{
    /* Rounded up by more than the two factors' errors, so that no sleep is too short. */
    return scale(ns, ticks_per_ns + (ticks_per_ns >> 18));
}

u64 clock_scale(void)
{
    return ns_per_tick;
}

u64 clock_after(u64 ns)
{
    u64 time;

    return __builtin_add_overflow(clock_now(), clock_from_ns(ns), &time) ? TIME_NEVER : time;
}

u64 clock_wall_offset(void)
{
    return wall_offset;
}

void clock_set_wall_time(u64 wall_time)
{
    wall_offset = wall_time - clock_ns();
}

void clock_spin(u64 ns)
{
    for (u64 end = clock_after(ns); clock_now() < end;)
        spin_hint();
}

u32 clock_apic_ticks_until(u64 time)
{
    u64 now = clock_now();
    u64 ns = time > now ? MIN(clock_to_ns(time - now), 60 * NS_PER_SECOND) : 0;
    u64 ticks = ns * (apic_timer_hz / 1000) / NS_PER_MS + 1;

    return (u32)MIN(ticks, UINT32_MAX);
}

static u64 largest_skew;

void clock_note_skew(u64 ticks)
{
    largest_skew = MAX(largest_skew, ticks);
}

u64 clock_skew(void)
{
    return largest_skew;
}
