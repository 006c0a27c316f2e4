/*
 * The HPET and the PIT have one interrupt for the whole machine. It goes to the service CPU as an
 * NMI, and that passes it on to just those CPUs that run a thread.
 */

#include "core/capture/ticker.h"

#include "core/base/clock.h"
#include "core/base/job.h"
#include "core/capture/capture.h"
#include "core/link/notes.h"
#include "core/memory/pages.h"
#include "drivers/hpet.h"
#include "drivers/ioapic.h"
#include "drivers/lapic.h"
#include "drivers/pit.h"
#include "lib/string.h"

#define TIMER_IRQ       0
#define TRIAL_PERIOD_NS NS_PER_MS
#define TRIAL_LIMIT_NS  NS_PER_SECOND

static const char *const source_names[] = {
    [TIMER_HPET] = "HPET NMI",
    [TIMER_PIT] = "PIT NMI",
    [TIMER_IPI] = "NMI from the service CPU",
    [TIMER_MASKABLE] = "maskable timer",
};

static struct {
    enum timer_source source; /* TIMER_AUTO while there is none */
    bool stood_down;
    u8 event;
    u64 period_ns, period;
    u64 next_poll;
    struct timer maskable[MAX_CPUS];

    /* The HPET or the PIT. */
    bool line_live;
    u64 pulses, pulses_per_tick, last_pulse, shortest_gap;
} ticker JOB_STATE;

static bool wants_tick(const struct cpu *cpu)
{
    return observe(cpu->thread) && observe(cpu->capture->gate_open) &&
           !observe(cpu->capture->hold_asked);
}

static bool take_tick(struct cpu *cpu, const struct trap_frame *frame)
{
    if (!observe(cpu->capture->tick_due))
        return false;
    if (wants_tick(cpu))
        recorder_sample(cpu->capture->in_nmi, frame, ticker.event, ticker.period_ns);
    /* Last, so that however short the period, the program gets its turn between two samples. */
    publish(cpu->capture->tick_due, false);
    return true;
}

static void spread_tick(void)
{
    for_each_program_cpu(cpu) {
        if (!wants_tick(cpu) || observe(cpu->capture->tick_due))
            continue;
        publish(cpu->capture->tick_due, true);
        if (cpu != service_cpu) /* which is in its handler, and comes to take_tick() next */
            lapic_send_nmi(cpu->apic_id);
    }
}

/* The line has no status to read, so only the time tells a pulse from a stray NMI. */
static bool hear_line(struct cpu *cpu, const struct trap_frame *frame)
{
    u64 now = clock_now();

    (void)cpu;
    (void)frame;
    if (!observe(ticker.line_live) || now - ticker.last_pulse < ticker.shortest_gap)
        return false;
    ticker.last_pulse = now;
    publish(ticker.pulses, ticker.pulses + 1);
    if (ticker.pulses % ticker.pulses_per_tick == 0)
        spread_tick();
    return true;
}

static bool start_line(enum timer_source source, u64 period_ns)
{
    ticker.pulses_per_tick = (period_ns + PIT_LONGEST_PERIOD - 1) / PIT_LONGEST_PERIOD;
    period_ns /= ticker.pulses_per_tick;
    ticker.shortest_gap = clock_from_ns(period_ns / 4);
    publish(ticker.line_live, true);
    return (source == TIMER_HPET ? hpet_start_periodic(period_ns)
                                 : pit_start_periodic(period_ns)) &&
           ioapic_route(acpi_machine.isa_irqs[TIMER_IRQ], IOAPIC_NMI, service_cpu->apic_id);
}

static void stop_line(enum timer_source source)
{
    ioapic_route(acpi_machine.isa_irqs[TIMER_IRQ], IOAPIC_MASKED, 0);
    if (source == TIMER_PIT)
        pit_stop();
    else if (hpet_hz())
        hpet_stop_periodic();
    publish(ticker.line_live, false);
}

/* Tables can lie and clocks can be gated: only NMIs that keep coming prove a source. */
static bool try_line(enum timer_source source)
{
    u64 give_up = clock_after(TRIAL_LIMIT_NS), proof = observe(ticker.pulses) + 2;

    if (start_line(source, TRIAL_PERIOD_NS)) {
        while (observe(ticker.pulses) < proof && clock_now() < give_up)
            spin_hint();
    }
    stop_line(source);
    return observe(ticker.pulses) >= proof && start_line(source, ticker.period_ns);
}

static bool try_source(enum timer_source source)
{
    if (source == TIMER_HPET || source == TIMER_PIT)
        return try_line(source);
    return source == TIMER_MASKABLE || !service_cpu->runs_program;
}

static const struct failure *choose_source(void)
{
    enum timer_source asked = (enum timer_source)job.timer_source;

    cpu_add_nmi_source(service_cpu, hear_line);
    for (enum timer_source source = TIMER_HPET; source <= TIMER_MASKABLE; source++) {
        if ((asked == TIMER_AUTO || asked == source) && try_source(source)) {
            ticker.source = source;
            return NULL;
        }
    }
    return refuse("the %s does not work on this machine; leave out --timer", source_names[asked]);
}

static const struct failure *prepare(bool *is_used)
{
    *is_used = job.frequency && !ticker.stood_down;
    if (!*is_used)
        return NULL;
    ticker.period_ns = NS_PER_SECOND / job.frequency;
    ticker.period = clock_from_ns(ticker.period_ns);

    const struct failure *failure = choose_source();
    if (failure)
        return failure;
    if (ticker.source == TIMER_MASKABLE && job.deterministic)
        return refuse("--deterministic leaves no maskable timer for samples; leave out --timer");
    if (ticker.source == TIMER_MASKABLE)
        run_warn("timed samples come from a maskable timer, which cannot see into ring 0");
    ticker.event = capture_add_event(&(struct event_message){
        .kind = EVENT_TIMER,
        .frequency = job.frequency,
        .name = bytes_of_text("cpu-clock"),
        .source = bytes_of_text(source_names[ticker.source]),
    });
    return NULL;
}

static const struct failure *cpu_start(struct cpu *cpu)
{
    if (ticker.source == TIMER_MASKABLE)
        return capture_add_trap_recorder(cpu);
    cpu_add_nmi_source(cpu, take_tick);
    return NULL;
}

/* Keeps to the beat, but does not make up for ticks that were missed. */
static u64 beat_after(u64 now)
{
    return now - now % ticker.period + ticker.period;
}

static void take_maskable_tick(struct timer *timer)
{
    struct cpu *cpu = this_cpu();

    if (wants_tick(cpu))
        recorder_sample(cpu->capture->in_trap, thread_frame(cpu->thread), ticker.event,
                        ticker.period_ns);
    timer_start(timer, beat_after(clock_now()), take_maskable_tick);
}

static void thread_arrives(struct cpu *cpu, struct thread *thread)
{
    (void)thread;
    if (ticker.source == TIMER_MASKABLE)
        timer_start(&ticker.maskable[cpu->index], beat_after(clock_now()), take_maskable_tick);
}

static void thread_leaves(struct cpu *cpu, struct thread *thread)
{
    (void)thread;
    timer_cancel(&ticker.maskable[cpu->index]);
}

static void cpu_stop(struct cpu *cpu)
{
    (void)cpu;
    if (ticker.line_live)
        stop_line(ticker.source);
    ticker.source = TIMER_AUTO;
}

void ticker_stand_down(void)
{
    ticker.stood_down = true;
}

u64 ticker_next_poll(void)
{
    return ticker.source == TIMER_IPI ? ticker.next_poll : TIME_NEVER;
}

void ticker_poll(void)
{
    u64 now = clock_now();

    if (now < ticker_next_poll())
        return;
    ticker.next_poll = beat_after(now);
    spread_tick();
}

const struct facility ticker_facility = {
    .prepare = prepare,
    .cpu_start = cpu_start,
    .thread_arrives = thread_arrives,
    .thread_leaves = thread_leaves,
    .cpu_stop = cpu_stop,
};
