#include "host/vpmu/pt/timing.h"

#include "host/vpmu/cpuid.h"
#include "host/vpmu/pt/packets.h"

/* An MTC has eight bits, so decoders can bridge only so many missing ones. */
enum {
    LONGEST_MTC_GAP = 128
};

static u64 period_at(const struct pt *pt, u64 tsc)
{
    return tsc / TSC_TO_CRYSTAL_RATIO >> field_of(pt->control, CTL_MTC_PERIOD);
}

static u64 start_of_period(const struct pt *pt, u64 period)
{
    return (period << field_of(pt->control, CTL_MTC_PERIOD)) * TSC_TO_CRYSTAL_RATIO;
}

static void count_cycles_until(struct cpu *cpu, u64 tsc)
{
    struct pt *pt = &cpu->pt;
    u64 threshold = BIT(field_of(pt->control, CTL_CYC_THRESHOLD)) / 2;

    if (pt->control & CTL_CYC && tsc > pt->timing.cyc_tsc &&
        tsc - pt->timing.cyc_tsc >= threshold) {
        packet_cyc(cpu, tsc - pt->timing.cyc_tsc);
        pt->timing.cyc_tsc = tsc;
    }
}

static void synchronise_at(struct cpu *cpu, u64 tsc)
{
    struct pt *pt = &cpu->pt;

    count_cycles_until(cpu, tsc);
    pt->timing = (struct pt_timing){.mtc_period = period_at(pt, tsc), .cyc_tsc = tsc};
    if (pt->control & CTL_TSC)
        packet_tsc(cpu, tsc);
    if (pt->control & CTL_TSC && pt->control & CTL_MTC)
        packet_crystal_alignment(cpu, tsc / TSC_TO_CRYSTAL_RATIO, tsc % TSC_TO_CRYSTAL_RATIO);
    packet_core_ratio(cpu, CORE_TO_BUS_RATIO);
}

/*
 * An emulated instruction can outlast many periods. Only the latest is announced, as when silicon
 * drops MTCs, and a long gap is closed as silicon does after a sleep.
 */
static void tick_at(struct cpu *cpu, u64 tsc)
{
    struct pt *pt = &cpu->pt;
    u64 period = period_at(pt, tsc);

    if (!(pt->control & CTL_MTC) || period == pt->timing.mtc_period)
        return;
    if (period - pt->timing.mtc_period > LONGEST_MTC_GAP && pt->control & CTL_TSC) {
        /* No sleep divides a FUP from its TIP, and perf takes a TSC there for an error. */
        if (!pt->packets.awaits_target)
            synchronise_at(cpu, tsc);
        return;
    }
    count_cycles_until(cpu, start_of_period(pt, period));
    packet_mtc(cpu, period);
    pt->timing.mtc_period = period;
}

void pt_timing_start(struct cpu *cpu)
{
    cpu->pt.timing.cyc_tsc = qemu.read_tsc(cpu->guest);
}

void pt_timing_synchronise(struct cpu *cpu)
{
    synchronise_at(cpu, qemu.read_tsc(cpu->guest));
}

void pt_timing_tick(struct cpu *cpu)
{
    if (cpu->pt.control & CTL_MTC) {
        packets_catch_up(cpu);
        tick_at(cpu, qemu.read_tsc(cpu->guest));
    }
}

void pt_timing_stamp(struct cpu *cpu)
{
    u64 tsc = qemu.read_tsc(cpu->guest);

    tick_at(cpu, tsc);
    count_cycles_until(cpu, tsc);
}
