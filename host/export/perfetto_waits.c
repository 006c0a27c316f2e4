#include "host/export/perfetto_waits.h"

#include "host/export/perfetto_sched.h"
#include "host/report/phrases.h"
#include "host/report/waits/stories.h"

/* A thread, as far as its waits have been written. */
struct runner {
    bool is_running;
    u16 cpu;
    u64 since;
};

struct timeline {
    const struct export *export;
    struct perfetto *perfetto;
    struct time_window window;
    bool is_whole;          /* so a thread ran whenever it did not wait */
    struct runner *runners; /* in the order of the trace's threads */
};

static u64 state_track(const struct timeline *timeline, u32 thread)
{
    static const char name[] = "state";

    return perfetto_track(timeline->perfetto, thread, name);
}

/* Only the filter's threads and time apply to a thread's states. */
static bool shows_thread(const struct timeline *timeline, u32 thread, u64 time)
{
    const struct filter *filter = &timeline->export->options->filter;

    return filter_accepts(
        &(struct filter){.processes = filter->processes, .threads = filter->threads},
        timeline->export->trace, &(struct trace_sample){.thread = thread, .time = time});
}

static bool shows_time(const struct timeline *timeline, u64 ns)
{
    return ns >= timeline->window.from && ns < timeline->window.until;
}

static void write_state(const struct timeline *timeline, u32 thread, u64 from, u64 until,
                        const char *name)
{
    from = MAX(from, timeline->window.from);
    until = MIN(until, timeline->window.until);
    if (from >= until)
        return;
    perfetto_begin_slice(timeline->perfetto, state_track(timeline, thread), from, name);
    perfetto_end_slice(timeline->perfetto, state_track(timeline, thread), until);
}

static void write_turn(const struct timeline *timeline, u32 thread, const struct runner *runner,
                       u64 until, enum task_state state)
{
    u64 from = MAX(runner->since, timeline->window.from);

    until = MIN(until, timeline->window.until);
    if (!runner->is_running || from >= until)
        return;
    write_state(timeline, thread, from, until,
                timeline->is_whole ? "running" : "running, or not captured");
    if (!timeline->is_whole)
        return;
    perfetto_switch(timeline->perfetto, (struct sched_moment){from, runner->cpu, 0}, TASK_RUNNABLE,
                    thread);
    perfetto_switch(timeline->perfetto, (struct sched_moment){until, runner->cpu, thread}, state,
                    0);
}

static void write_stack(const struct timeline *timeline, const struct story *story)
{
    static const char name[] = "samples of offcpu-time";
    bool hides_inlined = timeline->export->options->inlining == INLINED_HIDDEN;
    u64 track = perfetto_track(timeline->perfetto, story->wait.sample->thread, name);
    size_t open = 0;

    for (size_t i = story->stack->depth; i--;) {
        const struct place *place = story->stack->places[i];

        for (size_t j = place->depth; j > (hides_inlined ? place->depth - 1 : 0); j--, open++)
            perfetto_begin_slice(timeline->perfetto, track, story->wait.start,
                                 place->frames[j - 1].function->name);
    }
    while (open--)
        perfetto_end_slice(timeline->perfetto, track, story->wait.end);
}

static const char *title_of(struct trace *trace, const char *verb, u32 thread)
{
    return pool_printf(&trace->pool, "%s %s/%u", verb, trace_thread_name(trace, thread, UINT64_MAX),
                       thread);
}

static void write_wake_up(const struct timeline *timeline, const struct story *story)
{
    struct trace *trace = timeline->export->trace;
    const struct wait *wait = &story->wait;
    const struct trace_sample *sample = wait->sample;
    bool is_start = wait->reason == WAIT_CPU;

    if (wait->ending == WAIT_NOT_ENDED || !shows_time(timeline, wait->runnable))
        return;
    if (timeline->is_whole)
        perfetto_waking(timeline->perfetto,
                        (struct sched_moment){wait->runnable,
                                              story->waker_stack ? story->waker_cpu : sample->cpu,
                                              wait->waker},
                        sample->thread, sample->cpu);
    if (wait->waker && shows_thread(timeline, wait->waker, sample->time))
        perfetto_arrow(
            timeline->perfetto,
            (struct perfetto_mark){state_track(timeline, wait->waker), wait->runnable,
                                   title_of(trace, is_start ? "starts" : "wakes", sample->thread)},
            (struct perfetto_mark){
                state_track(timeline, sample->thread), wait->end,
                title_of(trace, is_start ? "started by" : "woken by", wait->waker)});
}

static enum task_state state_in(const struct wait *wait)
{
    if (wait->reason == WAIT_CPU)
        return TASK_RUNNABLE;
    return wait->reason == WAIT_FETCH || wait->reason == WAIT_LINK ? TASK_IN_IO : TASK_SLEEPING;
}

static void write_story(void *context, const struct story *whole)
{
    const struct timeline *timeline = context;
    struct trace *trace = timeline->export->trace;
    struct story story = *whole;
    const struct trace_sample *sample = story.wait.sample;
    const struct trace_thread *thread = trace_thread(trace, sample->thread);

    if (!thread || !shows_thread(timeline, thread->id, sample->time))
        return;

    /* Rounding may have it start a few ns before the last one ended. */
    struct runner *runner = &timeline->runners[thread - trace->threads.items];
    if (!wait_clip(&story.wait, runner->since, UINT64_MAX))
        return;
    write_turn(timeline, thread->id, runner, story.wait.start, state_in(&story.wait));
    write_state(timeline, thread->id, story.wait.start, story.wait.runnable,
                story.title ? pool_printf(&trace->pool, "%s: %s", story.reason, story.title)
                            : story.reason);
    write_state(timeline, thread->id, story.wait.runnable, story.wait.end, "runnable");
    write_wake_up(timeline, &story);
    *runner = (struct runner){!story.wait.is_cut, sample->cpu, story.wait.end};
    if (story_passes(&story, trace, &timeline->export->options->filter))
        write_stack(timeline, &story);
}

/* No sample is missing, and capture was on for each thread's whole life. */
static bool has_every_wait(const struct trace *trace)
{
    if (!trace_is_complete(trace) || event_account(trace_event_of_kind(trace, EVENT_OFF_CPU)).lost)
        return false;
    for (size_t i = 0; i < trace->threads.count; i++) {
        const struct thread_time_message *time = &trace->threads.items[i].time;
        u64 life = trace_ns(trace, time->ended) - trace_ns(trace, time->began);

        if (life - MIN(life, time->on_cpu + time->off_cpu) > life / 50)
            return false;
    }
    return true;
}

void perfetto_write_waits(const struct export *export, struct perfetto *perfetto)
{
    struct trace *trace = export->trace;
    const struct trace_event *event = trace_event_of_kind(trace, EVENT_OFF_CPU);

    if (!event || !(chosen_events(trace, &export->options->filter) & BIT(event->id)))
        return;

    struct timeline timeline = {export, perfetto, filter_window(&export->options->filter, trace),
                                has_every_wait(trace),
                                xcalloc(trace->threads.count + 1, sizeof(struct runner))};

    /* Every other thread begins with a wait for a CPU. */
    for (size_t i = 0; i < trace->threads.count; i++) {
        const struct trace_thread *thread = &trace->threads.items[i];

        if (thread->id == FIRST_PROCESS_ID)
            timeline.runners[i] =
                (struct runner){.is_running = true, .since = trace_ns(trace, thread->time.began)};
    }
    each_story(trace, write_story, &timeline);
    for (size_t i = 0; i < trace->threads.count; i++) {
        const struct trace_thread *thread = &trace->threads.items[i];

        if (shows_thread(&timeline, thread->id, trace->last_time))
            write_turn(&timeline, thread->id, &timeline.runners[i],
                       trace_ns(trace, thread->time.ended), TASK_DEAD);
    }
    free(timeline.runners);
}
