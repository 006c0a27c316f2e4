#include "core/capture/capture.h"

#include "core/base/clock.h"
#include "core/base/job.h"
#include "core/base/outcome.h"
#include "core/capture/counters/counters.h"
#include "core/capture/disturbance.h"
#include "core/capture/facility.h"
#include "core/capture/ibs.h"
#include "core/capture/mappings.h"
#include "core/capture/probes/probes.h"
#include "core/capture/pt/pt.h"
#include "core/capture/sample_stream.h"
#include "core/capture/ticker.h"
#include "core/link/outbox.h"
#include "core/memory/pages.h"
#include "core/run/service.h"

#define HOLD_POLL_NS (200 * NS_PER_US)

/* The ticker is last, since it stands down if a counter takes the timed samples. */
static const struct facility *const facilities[] = {
    &disturbance_facility, &probe_facility,    &pt_facility,
    &ibs_facility,         &counters_facility, &ticker_facility,
};

static struct {
    const struct facility *active[ARRAY_SIZE(facilities) + 1];
    size_t event_count;
    bool program_begun, enabled;
    struct timer service_duty;
    struct recorder stack_reader; /* only its unwinder is used */
    struct stack_report stack;
} capture JOB_STATE;

/* Runs the body for each facility in use that has `hook`. */
#define for_each_facility(hook)                                                                    \
    for (const struct facility **at = capture.active, *facility; (facility = *at); at++)           \
        if (facility->hook)

bool capture_configure(const struct frame *frame)
{
    for (size_t i = 0; i < ARRAY_SIZE(facilities); i++) {
        if (facilities[i]->configure && facilities[i]->configure(frame))
            return true;
    }
    return false;
}

static bool refuse_for_memory(void)
{
    return run_refuse("there is no memory for a sample buffer of %lu KiB on each CPU; lower "
                      "--buffer or raise --memory",
                      job.buffer_size / KIB);
}

static bool equip(struct cpu *cpu)
{
    struct cpu_capture *own = pages_alloc(sizeof(*own), PAGES_FOR_PROGRAM, cpu->node);

    if (!own || !(own->in_nmi = recorder_create(cpu)))
        return refuse_for_memory();
    publish(cpu->capture, own);
    return true;
}

static void start_here(struct cpu *cpu)
{
    for_each_facility(cpu_start) {
        if (!run_has_ended())
            facility->cpu_start(cpu);
    }
}

bool capture_start(void)
{
    size_t active = 0;

    mappings_begin_job();
    capture.stack_reader.unwinder.read_page = paging_user_page;
    capture.enabled = !job.start_disabled && !job.delay;
    for_each_program_cpu(cpu) {
        if (!equip(cpu))
            return false;
    }
    if (!sample_stream_begin())
        return refuse_for_memory();
    for (size_t i = 0; i < ARRAY_SIZE(facilities) && !run_has_ended(); i++) {
        if (facilities[i]->prepare())
            capture.active[active++] = facilities[i];
    }
    cpus_call_in_turn(start_here);
    return !run_has_ended();
}

u8 capture_add_event(struct event_message *event)
{
    if (capture.event_count == MAX_EVENTS) {
        run_refuse("a run can sample at most %d events", MAX_EVENTS);
        return 0;
    }
    event->event = capture.event_count++;
    outbox_describe(&event_layout, event);
    return (u8)event->event;
}

size_t capture_event_count(void)
{
    return capture.event_count;
}

struct recorder *capture_trap_recorder(struct cpu *cpu)
{
    if (!cpu->capture->in_trap)
        publish(cpu->capture->in_trap, recorder_create(cpu));
    if (!cpu->capture->in_trap)
        refuse_for_memory();
    return cpu->capture->in_trap;
}

static void update_gate(struct cpu *cpu)
{
    bool open = capture.program_begun && capture.enabled && !cpu->capture->holding;

    if (cpu->capture->gate_open == open)
        return;
    publish(cpu->capture->gate_open, open);
    for_each_facility(gate)
        facility->gate(cpu, open);
}

/* With no CPU to spare, timeouts and the host's requests have to interrupt the program. */
static void do_service_duty(struct timer *timer)
{
    u64 next = service_next_duty();

    service_cpu->capture->hold_asked = true;
    if (next != TIME_NEVER)
        timer_start(timer, MAX(next, clock_after(NS_PER_MS)), do_service_duty);
}

void capture_program_begins(void)
{
    if (service_cpu->runs_program)
        do_service_duty(&capture.service_duty);
    capture.program_begun = true;
    cpus_call_in_turn(update_gate);
}

void capture_enable(bool enable)
{
    capture.enabled = enable;
    if (capture.program_begun)
        cpus_call_in_turn(update_gate);
}

void capture_thread_arrives(struct cpu *cpu, struct thread *thread)
{
    for_each_facility(thread_arrives)
        facility->thread_arrives(cpu, thread);
}

void capture_thread_leaves(struct cpu *cpu, struct thread *thread)
{
    for_each_facility(thread_leaves)
        facility->thread_leaves(cpu, thread);
}

void capture_code_changed(u64 start, u64 end)
{
    for_each_facility(code_changed)
        facility->code_changed(start, end);
}

const struct stack_report *capture_user_stack(const struct thread *thread)
{
    recorder_report_stack(&capture.stack_reader, thread, thread_frame(thread), &capture.stack);
    return &capture.stack;
}

static void stop_here(struct cpu *cpu)
{
    if (!cpu->capture)
        return;
    update_gate(cpu);
    for_each_facility(cpu_stop)
        facility->cpu_stop(cpu);
}

void capture_stop(void)
{
    capture.program_begun = false;
    cpus_call_in_turn(stop_here);
    sample_stream_end();
}

void capture_ask_hold(struct cpu *cpu)
{
    if (!cpu->capture->hold_asked) {
        cpu->capture->hold_asked = true;
        cpu_alert(cpu);
    }
}

static bool is_short_of_room(const struct recorder *recorder)
{
    return recorder && ring_used(&recorder->ring) > recorder->watermark / 2;
}

static bool must_hold(struct cpu *cpu)
{
    for_each_facility(must_hold) {
        if (facility->must_hold(cpu))
            return true;
    }
    return job.lossless &&
           (is_short_of_room(cpu->capture->in_nmi) || is_short_of_room(cpu->capture->in_trap));
}

static void wait_for_room(struct cpu *cpu)
{
    if (cpu == service_cpu) {
        while (service_work())
            continue;
    } else {
        service_wake();
    }
    while (must_hold(cpu) && !run_has_ended()) {
        if (cpu == service_cpu) {
            service_work_or_halt(TIME_NEVER);
        } else {
            cpu_interrupt_at(clock_after(HOLD_POLL_NS));
            halt_until_interrupt();
        }
    }
}

bool capture_hold_if_asked(struct cpu *cpu)
{
    struct cpu_capture *own = cpu->capture;

    if (likely(!observe(own->hold_asked)))
        return false;
    own->holding = true;
    update_gate(cpu);
    wait_for_room(cpu);
    publish(own->hold_asked, false);
    own->holding = false;
    update_gate(cpu);
    return true;
}

bool capture_drain(void)
{
    for_each_facility(drain) {
        if (facility->drain())
            return true;
    }
    return false;
}

void capture_dump(void)
{
    for_each_facility(dump)
        facility->dump();
}

void capture_finish(void)
{
    for_each_facility(finish)
        facility->finish();
}
