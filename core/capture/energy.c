/* The energy that the whole machine uses while capture is on. */

#include "core/base/clock.h"
#include "core/base/job_state.h"
#include "core/capture/cpu_control.h"
#include "core/capture/facility.h"
#include "core/link/notes.h"
#include "core/sched/lock.h"
#include "core/sched/timer.h"
#include "drivers/cpu_health.h"
#include "drivers/tuning/parts.h"
#include "drivers/tuning/rapl.h"

#define LOCK_PATIENCE_NS (200 * NS_PER_US)

/* A CPU, and the meters that are its to read. */
struct reader {
    struct cpu *cpu;
    struct rapl_meter meters[ENERGY_DOMAIN_COUNT];
    bool has_meters;
};

static struct {
    u64 domains; /* a bit for each that the job asks for */
    struct reader readers[MAX_CPUS];
    size_t reader_count;
    struct reader *called;
    u64 interval, due;
    struct timer timer;
    bool is_on, was_on;
} energy JOB_STATE;

static const struct failure *configure(const struct frame *frame)
{
    struct energy_request_message request;

    if (!message_decode(&energy_request_layout, frame, &request) ||
        request.domain >= ENERGY_DOMAIN_COUNT)
        return facility_refuse_message(frame);
    energy.domains |= BIT(request.domain);
    return NULL;
}

static bool has_reader(const struct cpu *cpu, enum energy_domain domain, bool is_per_core)
{
    u32 shift = is_per_core ? cpu_features.smt_shift : cpu_health_package_shift(&cpu->cpuid);

    for (const struct reader *other = energy.readers; other < energy.called; other++) {
        if (other->meters[domain].msr && other->cpu->apic_id >> shift == cpu->apic_id >> shift)
            return true;
    }
    return false;
}

static void claim_meters(struct cpu *cpu)
{
    for (enum energy_domain domain = 0; domain < ENERGY_DOMAIN_COUNT; domain++) {
        if (!(energy.domains & BIT(domain)))
            continue;

        struct rapl_meter meter = rapl_find(&cpu->cpuid, domain);

        if (!meter.msr || has_reader(cpu, domain, meter.is_per_core))
            continue;
        energy.called->meters[domain] = meter;
        energy.called->has_meters = true;
        energy.interval = MIN(energy.interval, rapl_interval_ns(&meter));
    }
}

static void enlist(struct cpu *cpu)
{
    energy.called = &energy.readers[energy.reader_count];
    energy.called->cpu = cpu;
    cpu_call(cpu, claim_meters);
    energy.reader_count += energy.called->has_meters;
}

static const struct failure *prepare(bool *is_used)
{
    *is_used = energy.domains != 0;
    if (!*is_used)
        return NULL;

    const struct failure *failure =
        cpu_control_check_part("energy events", part_design_of(&service_cpu->cpuid).meters);

    if (failure)
        return failure;
    energy.interval = UINT64_MAX;
    energy.due = TIME_NEVER;

    /* The program's CPUs come last, and get only the meters that no other can read. */
    for (size_t i = all_cpu_count; i--;) {
        if (!all_cpus[i]->runs_program)
            enlist(all_cpus[i]);
    }
    for_each_program_cpu(cpu)
        enlist(cpu);
    return NULL;
}

static void read_here(struct cpu *cpu)
{
    (void)cpu;
    for (size_t i = 0; i < ENERGY_DOMAIN_COUNT; i++) {
        if (energy.called->meters[i].msr)
            rapl_read(&energy.called->meters[i], energy.is_on);
    }
}

static void read_meters(void)
{
    for (size_t i = 0; i < energy.reader_count; i++) {
        energy.called = &energy.readers[i];
        cpu_call(energy.called->cpu, read_here);
    }
    publish(energy.due, clock_after(energy.interval));
}

/* With no CPU to spare, the service loop may not run for longer than a meter takes to wrap. */
static void read_on_time(struct timer *timer)
{
    read_meters();
    timer_start(timer, energy.due, read_on_time);
}

static const struct failure *cpu_start(struct cpu *cpu)
{
    if (cpu == service_cpu && energy.reader_count)
        read_on_time(&energy.timer);
    return NULL;
}

static void poll(void)
{
    cpu_answer_call(service_cpu); /* however busy the loop is: the program may be waiting */
    if (service_cpu->runs_program || clock_now() < observe(energy.due) ||
        !kernel_lock_before(clock_after(LOCK_PATIENCE_NS)))
        return;
    read_meters();
    kernel_unlock();
}

static void switched(bool on)
{
    read_meters();
    energy.is_on = on;
    energy.was_on |= on;
}

static void stop(void)
{
    if (timer_is_running(&energy.timer))
        timer_cancel(&energy.timer);
}

static void report(enum energy_domain domain)
{
    u64 microjoules = 0;
    bool has_meter = false;

    for (size_t i = 0; i < energy.reader_count; i++) {
        has_meter |= energy.readers[i].meters[domain].msr != 0;
        microjoules += rapl_microjoules(&energy.readers[i].meters[domain]);
    }
    if (microjoules)
        run_report_statistic(energy_names[domain].key, microjoules);
    else
        run_warn("power/%s/ has no count: %s", energy_names[domain].event,
                 has_meter ? "its meter stood still; the run may be too short"
                           : "this machine has no such meter");
}

static void finish(void)
{
    for (enum energy_domain domain = 0; domain < ENERGY_DOMAIN_COUNT; domain++) {
        if (energy.was_on && energy.domains & BIT(domain))
            report(domain);
    }
}

const struct facility energy_facility = {
    .first_message = (enum message_type)MSG_ENERGY_REQUEST,
    .has_one_message = true,
    .configure = configure,
    .prepare = prepare,
    .cpu_start = cpu_start,
    .switched = switched,
    .stop = stop,
    .poll = poll,
    .finish = finish,
};
