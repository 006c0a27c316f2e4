#include "core/capture/pt/tracer.h"

#include "core/base/clock.h"
#include "core/capture/capture.h"
#include "core/memory/pages.h"

struct tracer {
    struct pt_subject *subject;
    struct pt_slice slice; /* under way if it has a buffer */
    const struct pt_settings *loaded;
    u64 loaded_cr3, limit;
    bool is_switching, missed_interrupt;
};

struct pt_orders pt_orders JOB_STATE;
static struct tracer tracers[MAX_CPUS] JOB_STATE;
static u32 pause_count JOB_STATE;
static u64 error_count JOB_STATE;

static void end_slice(struct tracer *tracer)
{
    struct pt_slice *slice = &tracer->slice;
    struct pt_buffer *buffer = slice->buffer;

    if (!buffer)
        return;

    enum pt_ending ending = pt_stop(slice->settings->control, &buffer->topa, &slice->end);
    bool is_at_limit = slice->end >= tracer->limit;

    if (ending == PT_ENDED_BY_ERROR)
        __atomic_fetch_add(&error_count, 1, __ATOMIC_RELAXED);
    slice->is_cut = ending == PT_ENDED_FULL || ending == PT_ENDED_BY_ERROR ||
                    (is_at_limit && buffer->mode == PT_MODE_STOP);
    buffer->is_closed = ending == PT_ENDED_IN_RANGE || ending == PT_ENDED_BY_ERROR ||
                        (is_at_limit && buffer->mode == PT_MODE_STOP);
    publish(buffer->head, slice->end);
    pt_slices_add(slice);
    slice->buffer = NULL;
}

static bool has_room(const struct pt_buffer *buffer)
{
    return buffer->head < pt_buffer_limit(buffer) &&
           (buffer->mode == PT_MODE_CIRCULAR || !pt_slices_are_full());
}

/* A slice is in one space, which is loaded by now. */
static void load_filters(struct tracer *tracer, const struct pt_settings *settings)
{
    struct pt_settings with_cr3 = *settings;

    with_cr3.cr3 = settings->control & RTIT_CTL_CR3_FILTER ? read_cr3() : 0;
    if (tracer->loaded != settings || tracer->loaded_cr3 != with_cr3.cr3)
        pt_load_filters(&with_cr3);
    tracer->loaded = settings;
    tracer->loaded_cr3 = with_cr3.cr3;
}

static void begin_slice(struct tracer *tracer, const struct cpu *cpu)
{
    const struct pt_settings *settings = pt_settings_of(cpu->space);
    struct pt_subject *subject = tracer->subject;
    struct pt_buffer *buffer = subject->buffer;

    /* Without room, a hold comes before ring 3 runs again; ring 0 cannot wait for that. */
    if (buffer->is_closed || !has_room(buffer)) {
        subject->slice_count += buffer->is_closed || settings->control & RTIT_CTL_OS;
        return;
    }
    load_filters(tracer, settings);
    tracer->limit = pt_buffer_limit(buffer);
    tracer->slice = (struct pt_slice){
        .buffer = buffer,
        .start = buffer->head,
        .end = buffer->head,
        .time = clock_now(),
        .thread = subject->thread,
        .ordinal = subject->slice_count++,
        .pauses = observe(pause_count),
        .cpu = cpu->index,
        .settings = settings,
    };
    pt_start(settings->control, &buffer->topa, buffer->head, tracer->limit);
}

bool pt_tracer_must_hold(struct cpu *cpu)
{
    const struct pt_subject *subject = tracers[cpu->index].subject;

    if (!subject || subject->buffer->is_closed)
        return false;
    if (subject->buffer->mode == PT_MODE_CIRCULAR)
        return observe(pt_orders.is_frozen);
    return pt_buffer_is_short(subject->buffer) || pt_slices_are_short();
}

/*
 * Only ring 0 runs before a hold. Unless that is traced, a slice would get nothing but timing
 * packets, which use up the last of the room while the CPU waits for the kernel lock.
 */
static bool is_traced_until_hold(const struct pt_subject *subject, const struct cpu *cpu)
{
    return subject->buffer->mode != PT_MODE_CIRCULAR &&
           pt_settings_of(cpu->space)->control & RTIT_CTL_OS;
}

/* The answer is taken before the start: the service CPU may make room, or thaw, at any moment. */
static void turn_over(struct tracer *tracer, struct cpu *cpu, struct pt_subject *subject)
{
    end_slice(tracer);
    tracer->subject = subject;
    if (!subject || !observe(cpu->capture->gate_open))
        return;

    bool must_hold = pt_tracer_must_hold(cpu);

    if (!must_hold || is_traced_until_hold(subject, cpu))
        begin_slice(tracer, cpu);
    if (must_hold)
        capture_ask_hold(cpu);
}

void pt_tracer_switch(struct cpu *cpu, struct pt_subject *subject)
{
    struct tracer *tracer = &tracers[cpu->index];

    do {
        publish(tracer->is_switching, true);
        compiler_barrier();
        turn_over(tracer, cpu, subject);
        publish(tracer->is_switching, false);
    } while (take_flag(tracer->missed_interrupt));
}

void pt_tracer_refresh(struct cpu *cpu)
{
    pt_tracer_switch(cpu, tracers[cpu->index].subject);
}

/* A late interrupt must not start what was stopped. */
void pt_tracer_interrupt(struct cpu *cpu, const struct trap_frame *frame)
{
    struct tracer *tracer = &tracers[cpu->index];

    (void)frame;
    if (observe(tracer->is_switching))
        publish(tracer->missed_interrupt, true);
    else if (tracer->slice.buffer)
        turn_over(tracer, cpu, tracer->subject);
}

void pt_tracer_note_pause(void)
{
    publish(pause_count, pause_count + 1);
}

u64 pt_tracer_error_count(void)
{
    return observe(error_count);
}
