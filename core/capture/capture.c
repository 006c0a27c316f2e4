#include "core/capture/capture.h"

#include "core/base/job.h"
#include "core/base/panic.h"
#include "core/capture/code_map.h"
#include "core/capture/facility.h"
#include "core/capture/program_clock.h"
#include "core/capture/python.h"
#include "core/capture/sample_stream.h"
#include "core/link/outbox.h"
#include "core/memory/pages.h"
#include "core/sched/scheduler.h"
#include "drivers/lapic.h"

/*
 * The ticker follows the counters, since it stands down if one takes the timed samples. Branch
 * records follow every source of NMIs, since they must stay frozen until all have been served.
 */
static const struct facility *const facilities[] = {
    &disturbance_facility, &stopwatch_facility, &probe_facility,       &pt_facility,
    &ibs_facility,         &counters_facility,  &ticker_facility,      &software_facility,
    &off_cpu_facility,     &branches_facility,  &cpu_control_facility, &energy_facility,
    &region_facility,
};

static struct {
    const struct facility *active[ARRAY_SIZE(facilities) + 1];
    size_t event_count;
    bool program_begun, enabled, is_on, has_stopped;
    struct recorder stack_reader; /* only its unwinder is used */
    struct stack_report stack;
} capture JOB_STATE;

/* Runs the body for each facility in use that has `hook`. */
#define for_each_facility(hook)                                                                    \
    for (const struct facility **at = capture.active, *facility; (facility = *at); at++)           \
        if (facility->hook)

/* The same for a hook that can fail, up to the first that does. */
#define try_each_facility(failure, hook, ...)                                                      \
    for_each_facility(hook)                                                                        \
    (failure) = (failure) ?: facility->hook(__VA_ARGS__)

static const struct facility *owner_of(const struct frame *frame)
{
    for (size_t i = 0; i < ARRAY_SIZE(facilities); i++) {
        unsigned count = facilities[i]->has_one_message ? 1 : MESSAGES_A_FACILITY;

        if (facilities[i]->configure && frame->type - facilities[i]->first_message < count)
            return facilities[i];
    }
    return NULL;
}

bool capture_knows(const struct frame *frame)
{
    return owner_of(frame);
}

const struct failure *facility_refuse_message(const struct frame *frame)
{
    return refuse("the job has a part (type %u) that this kernel does not know; write the image "
                  "again with the same baretrace",
                  frame->type);
}

const struct failure *capture_configure(const struct frame *frame)
{
    const struct facility *owner = owner_of(frame);

    return owner ? owner->configure(frame) : facility_refuse_message(frame);
}

static const struct failure *refuse_buffer(void)
{
    return refuse("there is no memory for a sample buffer of %lu KiB on each CPU; lower "
                  "--buffer or raise --memory",
                  job.buffer_size / KIB);
}

static bool equip(struct cpu *cpu)
{
    struct cpu_capture *own = pages_alloc(sizeof(*own), PAGES_FOR_PROGRAM, cpu->node);

    if (!own)
        return false;
    own->in_nmi = recorder_create(cpu);
    if (own->in_nmi)
        publish(cpu->capture, own);
    else
        pages_free(own, sizeof(*own));
    return cpu->capture != NULL;
}

static const struct failure *start_here(struct cpu *cpu)
{
    const struct failure *failure = NULL;

    try_each_facility(failure, cpu_start, cpu);
    return failure;
}

static void thread_arrives(struct cpu *cpu, struct thread *thread)
{
    if (capture.has_stopped)
        return;
    for_each_facility(thread_arrives)
        facility->thread_arrives(cpu, thread);
}

static void thread_leaves(struct cpu *cpu, struct thread *thread)
{
    if (!capture.has_stopped) {
        for_each_facility(thread_leaves)
            facility->thread_leaves(cpu, thread);
    }
    if (thread->state == THREAD_DEAD)
        capture_thread_ends(thread);
}

static const struct failure *prepare_facilities(void)
{
    size_t active = 0;

    for (size_t i = 0; i < ARRAY_SIZE(facilities); i++) {
        bool is_used = false;
        const struct failure *failure = facilities[i]->prepare(&is_used);

        if (failure)
            return failure;
        if (is_used)
            capture.active[active++] = facilities[i];
    }
    return NULL;
}

const struct failure *capture_start(void)
{
    capture.stack_reader.unwinder.read_page = code_map_read_page;
    capture.enabled = !job.start_disabled && !job.delay;
    for_each_program_cpu(cpu) {
        if (!equip(cpu))
            return refuse_buffer();
    }
    if (!sample_stream_begin())
        return refuse_buffer();
    sched_watch_switches(thread_arrives, thread_leaves);
    return prepare_facilities() ?: cpus_try_in_turn(start_here);
}

u8 capture_add_event(struct event_message *event)
{
    if (capture.event_count == MAX_EVENTS) /* no processor has counters for so many */
        panic("more than %d events", MAX_EVENTS);
    event->event = capture.event_count++;
    outbox_describe(&event_layout, event);
    return (u8)event->event;
}

size_t capture_event_count(void)
{
    return capture.event_count;
}

const struct failure *capture_add_trap_recorder(struct cpu *cpu)
{
    if (!cpu->capture->in_trap)
        publish(cpu->capture->in_trap, recorder_create(cpu));
    return cpu->capture->in_trap ? NULL : refuse_buffer();
}

bool capture_each_recorder(bool (*visit)(struct recorder *recorder))
{
    for_each_program_cpu(cpu) {
        const struct cpu_capture *own = cpu->capture;

        if (!visit(own->in_nmi) || (own->in_trap && !visit(own->in_trap)))
            return false;
    }
    return visit(&capture.stack_reader);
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

static void update_switch(void)
{
    bool on = capture.program_begun && capture.enabled;

    if (capture.is_on == on)
        return;
    capture.is_on = on;
    for_each_facility(switched)
        facility->switched(on);
}

void capture_program_begins(void)
{
    capture.program_begun = true;
    update_switch();
    cpus_call_in_turn(update_gate);
}

void capture_enable(bool enable)
{
    capture.enabled = enable;
    update_switch();
    if (capture.program_begun)
        cpus_call_in_turn(update_gate);
}

const struct failure *capture_thread_begins(struct thread *thread)
{
    const struct failure *failure = NULL;

    try_each_facility(failure, thread_begins, thread);
    return failure;
}

void capture_thread_ends(struct thread *thread)
{
    for_each_facility(thread_ends)
        facility->thread_ends(thread);
}

const struct failure *capture_space_forked(struct space *copy, const struct space *original)
{
    const struct failure *failure = NULL;

    code_map_set_entries(copy, original->code->program_entry, original->code->loader_entry);
    if (!capture.has_stopped)
        try_each_facility(failure, space_forked, copy, original);
    return failure;
}

const struct failure *capture_code_changed(struct space *space, u64 start, u64 end)
{
    const struct failure *failure = NULL;

    code_map_update(space);
    if (!capture.has_stopped)
        try_each_facility(failure, code_changed, space, start, end);
    return failure;
}

void capture_space_changed(void)
{
    if (capture.has_stopped)
        return;
    for_each_facility(space_changed)
        facility->space_changed(this_cpu(), this_thread());
}

void capture_space_ends(struct space *space)
{
    for_each_facility(space_ends)
        facility->space_ends(space);
    code_map_free(space);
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
    capture.has_stopped = true;
    update_switch();
    cpus_call_in_turn(stop_here);
    for_each_facility(stop)
        facility->stop();
    sample_stream_end();
}

void capture_ask_hold(struct cpu *cpu)
{
    if (!cpu->capture->hold_asked) {
        cpu->capture->hold_asked = true;
        cpu_alert(cpu);
        lapic_await_wake(); /* or ring 3 could run on while it is on its way */
    }
}

static bool is_short_of_room(const struct recorder *recorder)
{
    return recorder && ring_used(&recorder->ring) > recorder->watermark / 2;
}

bool capture_must_hold(struct cpu *cpu)
{
    for_each_facility(must_hold) {
        if (facility->must_hold(cpu))
            return true;
    }
    return job.lossless &&
           (is_short_of_room(cpu->capture->in_nmi) || is_short_of_room(cpu->capture->in_trap));
}

void capture_begin_hold(struct cpu *cpu)
{
    program_clock_stop();
    cpu->capture->holding = true;
    update_gate(cpu);
}

void capture_end_hold(struct cpu *cpu)
{
    publish(cpu->capture->hold_asked, false);
    cpu->capture->holding = false;
    update_gate(cpu);
    program_clock_start();
}

bool capture_drain(void)
{
    for_each_facility(drain) {
        if (facility->drain())
            return true;
    }
    return python_drain();
}

void capture_poll(void)
{
    for_each_facility(poll)
        facility->poll();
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

/* On the CPU itself, so that its NMI handler is not using what goes. */
static void release_here(struct cpu *cpu)
{
    struct cpu_capture *own = cpu->capture;

    cpu_remove_nmi_sources(cpu);
    publish(cpu->capture, NULL);
    if (!own)
        return;
    recorder_destroy(own->in_nmi);
    recorder_destroy(own->in_trap);
    pages_free(own, sizeof(*own));
}

void capture_release(void)
{
    cpus_call_in_turn(release_here);
    release_here(service_cpu);
    sample_stream_release();
    python_release();
    for (size_t i = 0; i < ARRAY_SIZE(facilities); i++) {
        if (facilities[i]->release)
            facilities[i]->release();
    }
}
