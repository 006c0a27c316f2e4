#include "core/sched/job_clock.h"

#include "core/base/job_state.h"
#include "drivers/instruction_clock.h"

/* Since the machine seems to have started. Programs take a time of 0 for none. */
#define FIRST_TIME (1000 * NS_PER_SECOND)

static struct cpu *counting_cpu JOB_STATE;
static u64 latest_reading JOB_STATE;

static const struct failure *start_here(struct cpu *cpu)
{
    if (!instruction_clock_start(FIRST_TIME))
        return refuse("--deterministic needs the virtual PMU; use --machine intel or amd");
    counting_cpu = cpu;
    return NULL;
}

const struct failure *job_clock_start(void)
{
    if (!job.deterministic)
        return NULL;

    /* Otherwise the service loop would need timers by the machine's clock on this CPU. */
    if (program_cpu_count != 1 || service_cpu->runs_program)
        return refuse("--deterministic needs one CPU for the program, and another to serve it");
    return cpus_try_in_turn(start_here);
}

static void stop_here(struct cpu *cpu)
{
    (void)cpu;
    instruction_clock_stop();
}

void job_clock_stop(void)
{
    if (counting_cpu)
        cpu_call(counting_cpu, stop_here);
    counting_cpu = NULL;
}

u64 job_clock_read_instructions(void)
{
    if (this_cpu() == counting_cpu)
        latest_reading = instruction_clock_read();
    return MAX(latest_reading, FIRST_TIME);
}

u64 job_clock_hz(void)
{
    return job.deterministic ? NS_PER_SECOND : clock_hz();
}

u64 job_clock_to_ns(u64 ticks)
{
    return job.deterministic ? ticks : clock_to_ns(ticks);
}

u64 job_clock_scale(void)
{
    return job.deterministic ? BIT(32) : clock_scale();
}

u64 job_clock_after(u64 ns)
{
    u64 time;

    if (!job.deterministic)
        return clock_after(ns);

    /* A clock that has skipped further would no longer fit in a timespec's ns. */
    return __builtin_add_overflow(job_clock_now(), ns, &time) || time > INT64_MAX / 2 ? TIME_NEVER
                                                                                      : time;
}

u64 job_clock_wall_offset(void)
{
    return job.deterministic ? DETERMINISTIC_WALL_TIME - FIRST_TIME : clock_wall_offset();
}

void job_clock_interrupt_at(u64 time)
{
    if (job.deterministic)
        instruction_clock_interrupt_at(time);
    else
        cpu_interrupt_at(time);
}

bool job_clock_skip_to(u64 time)
{
    if (!job.deterministic || time == TIME_NEVER)
        return false;
    instruction_clock_set(MAX(time, job_clock_now()));
    return true;
}
