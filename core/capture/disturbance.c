/* What else bears on a run's figures, where it can be read: SMIs, the clock and microcode. */

#include "core/base/clock.h"
#include "core/capture/cpu_control.h"
#include "core/capture/facility.h"
#include "core/link/notes.h"
#include "core/memory/pages.h"
#include "drivers/cpu_health.h"

#define HZ_PER_MHZ 1000000

static struct {
    bool started[MAX_CPUS];
    struct cpu_activity at_start[MAX_CPUS];
    struct cpu_activity total;
    u32 microcode;
    unsigned throttling;
    bool has_run;
} disturbance JOB_STATE;

static const struct failure *prepare(bool *is_used)
{
    if (clock_skew())
        run_warn("the CPUs' time stamp counters differ by %lu ns or more, so times from different "
                 "CPUs do not compare; try a cold start, or newer firmware",
                 clock_to_ns(clock_skew()));
    *is_used = true;
    return NULL;
}

static const struct failure *cpu_start(struct cpu *cpu)
{
    disturbance.microcode = cpu_health_microcode(&cpu->cpuid);
    disturbance.at_start[cpu->index] = cpu_health_activity(&cpu->cpuid);
    cpu_health_take_throttling(&cpu->cpuid); /* what came before is not this run's */
    disturbance.started[cpu->index] = true;
    return NULL;
}

static void cpu_stop(struct cpu *cpu)
{
    const struct cpu_activity *start = &disturbance.at_start[cpu->index];
    struct cpu_activity now = cpu_health_activity(&cpu->cpuid), *total = &disturbance.total;

    if (!disturbance.started[cpu->index])
        return;
    disturbance.has_run = true;
    disturbance.throttling |= cpu_health_take_throttling(&cpu->cpuid);
    total->has_smis = now.has_smis;
    total->smis = MAX(total->smis, now.smis - start->smis); /* one SMI stops every CPU */
    total->actual_cycles += now.actual_cycles - start->actual_cycles;
    total->nominal_cycles += now.nominal_cycles - start->nominal_cycles;
}

static u64 effective_mhz(u64 actual_cycles, u64 nominal_cycles)
{
    for (; actual_cycles > UINT32_MAX; actual_cycles /= 2) /* room for the product */
        nominal_cycles /= 2;
    return nominal_cycles ? clock_hz() / HZ_PER_MHZ * actual_cycles / nominal_cycles : 0;
}

static void report_throttling(unsigned causes)
{
    run_report_statistic("throttled", causes);
    if (causes & THROTTLED_BY_HEAT)
        run_warn("the processor was throttled by its temperature; cool it, or lower --cpu-freq");
    if (causes & THROTTLED_BY_BOARD)
        run_warn("the processor was throttled by the board (PROCHOT); check its power supply");
    if (causes & THROTTLED_BY_POWER)
        run_warn("the processor was throttled by a limit on power or current; lower --cpu-freq");
}

static void finish(void)
{
    u64 mhz = effective_mhz(disturbance.total.actual_cycles, disturbance.total.nominal_cycles);

    if (disturbance.total.has_smis)
        run_report_statistic("smis", disturbance.total.smis);
    if (mhz)
        run_report_statistic("effective_mhz", mhz);
    if (disturbance.throttling)
        report_throttling(disturbance.throttling);
    if (disturbance.has_run)
        cpu_control_check_clock(mhz);
    if (disturbance.microcode)
        run_report_statistic("microcode", disturbance.microcode);
}

const struct facility disturbance_facility = {
    .prepare = prepare,
    .cpu_start = cpu_start,
    .cpu_stop = cpu_stop,
    .finish = finish,
};
