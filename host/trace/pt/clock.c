#include "host/trace/pt/clock.h"

#include "host/trace/pt/chunks.h"

#define MTC_BITS         8
#define TMA_CRYSTAL_BITS 16
#define GAUGE_SHIFT      8

/* Erratum SKL168 drops the CYC that a wrap of the cycle counter makes just before a PSB. */
#define MOST_OF_A_WRAP       0xf00
#define PERIOD_HIDING_A_WRAP 10

static u32 crystal_mask(const struct pt_clock *clock)
{
    return (u32)BIT(clock->config->mtc_freq + MTC_BITS) - 1;
}

static bool knows_crystal_rate(const struct pt_clock *clock)
{
    return clock->config->cpuid_0x15_eax && clock->config->cpuid_0x15_ebx;
}

static u32 crystal_distance(const struct pt_clock *clock, u32 from, u32 to)
{
    return (to - from) & crystal_mask(clock);
}

static u64 ticks_between(const struct pt_clock *clock, u32 from, u32 to)
{
    return (u64)crystal_distance(clock, from, to) * clock->config->cpuid_0x15_ebx /
           clock->config->cpuid_0x15_eax;
}

static bool may_lack_cycles(const struct pt_clock *clock, u32 crystal)
{
    const struct cycle_gauge *gauge = &clock->gauge;
    unsigned period = clock->config->mtc_freq;
    u64 with_a_wrap = gauge->ticks * (gauge->cycles_since_mtc + MOST_OF_A_WRAP) >> GAUGE_SHIFT;

    return crystal_distance(clock, gauge->crystal, crystal) > BIT(period) ||
           (period < PERIOD_HIDING_A_WRAP && gauge->is_set &&
            with_a_wrap < ticks_between(clock, gauge->crystal, crystal));
}

static void set_gauge(struct cycle_gauge *gauge, u64 ticks, u64 cycles)
{
    gauge->ticks = (ticks << GAUGE_SHIFT) / cycles;
    gauge->is_set = true;
}

static void gauge_by_mtc(struct pt_clock *clock, u32 crystal)
{
    struct cycle_gauge *gauge = &clock->gauge;
    bool is_suspect = gauge->follows_psb && clock->config->errata.skl168;

    gauge->follows_psb = false;
    if (gauge->has_mtc && !gauge->cycles_since_mtc)
        return;
    if (gauge->has_mtc && knows_crystal_rate(clock) &&
        !(is_suspect && may_lack_cycles(clock, crystal)))
        set_gauge(gauge, ticks_between(clock, gauge->crystal, crystal), gauge->cycles_since_mtc);
    gauge->has_mtc = true;
    gauge->crystal = crystal;
    gauge->cycles_since_mtc = 0;
}

/* With a long period, an MTC holds higher bits of the crystal's count than the TMA before it. */
static u32 widened(u32 earlier, u32 crystal)
{
    u32 low_bits = BIT(TMA_CRYSTAL_BITS) - 1;

    return crystal - ((crystal - earlier) & low_bits);
}

void pt_clock_take_mtc(struct pt_clock *clock, u8 payload)
{
    u32 crystal = (u32)payload << clock->config->mtc_freq;

    gauge_by_mtc(clock, crystal);
    if (!clock->has_tma)
        return;

    u32 earlier = clock->has_crystal ? clock->crystal : widened(clock->crystal, crystal);

    if (clock->beyond_base || clock->has_lost_cycles || !clock->has_crystal)
        clock->crystal_at_cyc = crystal;
    clock->crystal = crystal;
    clock->has_crystal = true;
    clock->beyond_base = 0;
    clock->has_lost_cycles = false;
    if (knows_crystal_rate(clock)) {
        clock->base += ticks_between(clock, earlier, crystal);
        clock->now = clock->base;
    }
}

/* Outside a PSB, a TSC may follow a time in which no cycles were counted. */
static void take_tsc(struct pt_clock *clock, u64 tsc, bool is_in_psb)
{
    struct cycle_gauge gauge = clock->gauge;

    if (is_in_psb && gauge.tsc && gauge.cycles_since_tsc && !gauge.has_mtc)
        set_gauge(&gauge, (tsc - gauge.tsc) & (BIT(TSC_PACKET_BITS) - 1), gauge.cycles_since_tsc);
    gauge.tsc = tsc;
    gauge.cycles_since_tsc = 0;
    *clock = (struct pt_clock){.config = clock->config,
                               .now = tsc,
                               .has_tsc = true,
                               .base = tsc,
                               .crystal_at_cyc = clock->crystal_at_cyc,
                               .gauge = gauge};
}

static bool take_tma(struct pt_clock *clock, struct pt_packet_tma tma)
{
    if (!clock->has_tsc || clock->has_tma)
        return false;
    clock->has_tma = true;
    clock->has_crystal = clock->config->mtc_freq + MTC_BITS <= TMA_CRYSTAL_BITS;
    clock->crystal = clock->crystal_at_cyc = tma.ctc & crystal_mask(clock);
    clock->base -= tma.fc;
    clock->beyond_base += tma.fc;
    return true;
}

/* Outside a PSB, it tells that the core's frequency has changed. */
static bool take_cbr(struct pt_clock *clock, u8 ratio, bool is_in_psb)
{
    if (!is_in_psb)
        clock->gauge = (struct cycle_gauge){0};
    if (ratio && clock->config->nom_freq)
        set_gauge(&clock->gauge, clock->config->nom_freq, ratio);
    return ratio;
}

/* A CYC counts from the one before it, and MTC packets may have told part of that time. */
static void take_cyc(struct pt_clock *clock, u64 cycles)
{
    struct cycle_gauge *gauge = &clock->gauge;

    gauge->cycles_since_mtc += cycles;
    gauge->cycles_since_tsc += cycles;
    if (!gauge->ticks) {
        clock->has_lost_cycles = true;
        return;
    }
    if (!clock->beyond_base && clock->crystal != clock->crystal_at_cyc) {
        if (!knows_crystal_rate(clock))
            return;

        u64 told = ticks_between(clock, clock->crystal_at_cyc, clock->crystal);
        u64 told_cycles = (told << GAUGE_SHIFT) / gauge->ticks;

        cycles -= MIN(cycles, told_cycles);
    }
    clock->beyond_base += cycles * gauge->ticks >> GAUGE_SHIFT;
    clock->now = clock->base + clock->beyond_base;
}

bool pt_clock_take(struct pt_clock *clock, const struct pt_packet *packet, bool is_in_psb)
{
    switch (packet->type) {
    case ppt_psb:
        clock->gauge.follows_psb = true;
        return true;
    case ppt_tsc:
        take_tsc(clock, packet->payload.tsc.tsc, is_in_psb);
        return true;
    case ppt_tma:
        return take_tma(clock, packet->payload.tma);
    case ppt_cbr:
        return take_cbr(clock, packet->payload.cbr.ratio, is_in_psb);
    case ppt_cyc:
        take_cyc(clock, packet->payload.cyc.value);
        return true;
    default:
        return true;
    }
}
