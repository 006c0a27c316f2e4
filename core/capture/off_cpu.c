#include "core/capture/off_cpu.h"

#include "core/base/clock.h"
#include "core/base/job.h"
#include "core/base/outcome.h"
#include "core/capture/capture.h"
#include "core/capture/facility.h"
#include "core/link/outbox.h"
#include "core/memory/heap.h"
#include "core/sched/scheduler.h"
#include "lib/string.h"

/* A thread's present or last absence, and its books. All times are TSC values. */
struct absence {
    u64 began;           /* the thread's life; 0 until it is started */
    u64 on_cpu, off_cpu; /* up to `since` */
    u64 since;           /* it came, it left, or capture came on */
    u64 runnable_since;  /* TIME_NEVER while it is blocked */
    struct wait_cause cause;
    enum wait_ending ending;
    u32 waker;
};

static struct {
    bool is_wanted, is_on, was_on;
    u8 wait_event, wake_event;
    wait_explainer *explain;
} off_cpu JOB_STATE;

void off_cpu_explain_by(wait_explainer *explain)
{
    off_cpu.explain = explain;
}

/* Threads take a moment to stop once the run has ended, and that is no part of it. */
static u64 now_in_run(void)
{
    return run_has_ended() ? run_exit()->time : clock_now();
}

static u64 span(u64 from, u64 to)
{
    return to > from ? to - from : 0;
}

static void end_turn(struct absence *absence, u64 now)
{
    if (off_cpu.is_on)
        absence->on_cpu += span(absence->since, now);
    absence->since = now;
}

static bool is_at_entry(const struct thread *thread)
{
    return !thread->usage.switches && thread_frame(thread)->rsp == thread->initial_sp;
}

static void end_absence(const struct cpu *cpu, const struct thread *thread, u64 now)
{
    struct absence *absence = thread->absence;
    u64 length = span(absence->since, now);

    absence->since = now;
    if (!off_cpu.is_on || !length)
        return;

    const u64 values[WAIT_VALUE_COUNT] = {
        [WAIT_VALUE_REASON] = absence->cause.reason,
        [WAIT_VALUE_OBJECT] = absence->cause.object,
        [WAIT_VALUE_OWNER] = absence->cause.owner,
        [WAIT_VALUE_ENDING] = absence->ending,
        [WAIT_VALUE_WAKER] = absence->waker,
        [WAIT_VALUE_RUNNABLE_NS] = clock_to_ns(MIN(span(absence->runnable_since, now), length)),
        [WAIT_VALUE_IS_CUT] = thread->state != THREAD_RUNNING,
    };

    absence->off_cpu += length;
    recorder_sample_thread(cpu->capture->in_trap, thread,
                           &(struct occurrence){off_cpu.wait_event, now, clock_to_ns(length),
                                                values, WAIT_VALUE_COUNT, is_at_entry(thread)});
}

/* Timers and a lone CPU's service work run on the stack of whichever thread is there. */
static enum wait_ending ending_here(const struct cpu *cpu, enum wake_reason reason)
{
    if (timers_are_expiring())
        return WAIT_ENDED_BY_TIMER;
    if (!cpu->thread || cpu->capture->holding)
        return WAIT_ENDED_BY_HOST;
    return reason == WAKE_SIGNAL ? WAIT_ENDED_BY_SIGNAL : WAIT_ENDED_BY_THREAD;
}

static void thread_wakes(struct thread *thread, enum wake_reason reason)
{
    struct absence *absence = thread->absence;
    struct cpu *cpu = this_cpu();

    if (!absence || run_has_ended())
        return;
    absence->runnable_since = clock_now();
    if (!absence->began)
        absence->began = absence->since = absence->runnable_since;
    absence->ending = ending_here(cpu, reason);
    if (absence->ending == WAIT_ENDED_BY_TIMER || absence->ending == WAIT_ENDED_BY_HOST)
        return;
    absence->waker = cpu->thread->id;
    if (off_cpu.is_on)
        recorder_sample_thread(cpu->capture->in_trap, cpu->thread,
                               &(struct occurrence){off_cpu.wake_event, absence->runnable_since, 1,
                                                    &(u64){thread->id}, WAKE_UP_VALUE_COUNT,
                                                    false});
}

static void send_books(const struct thread *thread, u64 now)
{
    const struct absence *absence = thread->absence;

    outbox_describe(&thread_time_layout, &(struct thread_time_message){
                                             .thread = thread->id,
                                             .began = absence->began ?: now,
                                             .ended = now,
                                             .on_cpu = clock_to_ns(absence->on_cpu),
                                             .off_cpu = clock_to_ns(absence->off_cpu),
                                         });
}

static void thread_arrives(struct cpu *cpu, struct thread *thread)
{
    if (thread->absence)
        end_absence(cpu, thread, now_in_run());
}

static void thread_leaves(struct cpu *cpu, struct thread *thread)
{
    struct absence *absence = thread->absence;
    bool blocks = thread->state == THREAD_BLOCKED;

    (void)cpu;
    if (!absence)
        return;
    end_turn(absence, now_in_run());
    absence->cause = blocks ? off_cpu.explain() : (struct wait_cause){.reason = WAIT_CPU};
    absence->runnable_since = blocks ? TIME_NEVER : absence->since;
    absence->ending = WAIT_NOT_ENDED;
    absence->waker = 0;
    if (thread->state == THREAD_DEAD)
        send_books(thread, absence->since);
}

/* This is how a thread that is still blocked at the end comes to count. */
static void switched(bool on)
{
    u64 now = now_in_run();

    /* The loading of the program is no part of its first thread's life. */
    if (!off_cpu.was_on && !job.start_disabled && !job.delay)
        this_thread()->absence->began = now;
    list_for_each(struct thread, thread, &all_threads, in_all_threads) {
        if (!thread->absence || !thread->absence->began)
            continue;
        if (thread->state == THREAD_RUNNING)
            end_turn(thread->absence, now);
        else
            end_absence(thread->cpu ?: program_cpus[0], thread, now);
    }
    off_cpu.is_on = on;
    off_cpu.was_on = true;
}

static const struct failure *configure(const struct frame *frame)
{
    struct off_cpu_message message;

    if (!message_decode(&off_cpu_layout, frame, &message))
        return facility_refuse_message(frame);
    off_cpu.is_wanted = message.is_wanted;
    return NULL;
}

static const struct failure *prepare(bool *is_used)
{
    *is_used = off_cpu.is_wanted;
    if (!*is_used)
        return NULL;
    off_cpu.wait_event = capture_add_event(
        &(struct event_message){.kind = EVENT_OFF_CPU, .name = bytes_of_text("offcpu-time")});
    off_cpu.wake_event = capture_add_event(
        &(struct event_message){.kind = EVENT_WAKE_UP, .name = bytes_of_text("wake-ups")});
    sched_watch_wake_ups(thread_wakes);
    return NULL;
}

static const struct failure *thread_begins(struct thread *thread)
{
    thread->absence = heap_alloc(sizeof(*thread->absence));
    return thread->absence ? NULL : refuse_for_memory("a thread's waits");
}

static void thread_ends(struct thread *thread)
{
    heap_free(thread->absence);
    thread->absence = NULL;
}

/* Every thread stands still by now. */
static void finish(void)
{
    list_for_each(struct thread, thread, &all_threads, in_all_threads) {
        if (thread->absence)
            send_books(thread, now_in_run());
    }
}

const struct facility off_cpu_facility = {
    .first_message = MSG_OFF_CPU,
    .has_one_message = true,
    .configure = configure,
    .prepare = prepare,
    .cpu_start = capture_add_trap_recorder,
    .thread_begins = thread_begins,
    .thread_arrives = thread_arrives,
    .thread_leaves = thread_leaves,
    .thread_ends = thread_ends,
    .switched = switched,
    .finish = finish,
};
