#include "host/report/waits/sources.h"

#include <string.h>

#include "host/report/phrases.h"
#include "host/trace/objects.h"
#include "host/trace/waits.h"

#define WAIT_FRAME_PREFIX "[off CPU: "

struct feeding {
    struct profile *profile;
    struct time_window window;

    /* For wall-time. */
    const struct trace_event *clock;
    struct map weights; /* of that event's samples, by thread */
    struct map frames;  /* by reason */
};

/* A page that tells the parts of the run apart gets a sample in each that the wait lasts into. */
static void add_span(const struct feeding *feeding, const struct wait *wait, u64 from, u64 until)
{
    struct profile *profile = feeding->profile;
    u64 duration = run_duration_ns(profile->trace);
    u64 slot = profile->time_slots ? duration / profile->time_slots + 1 : UINT64_MAX;

    while (from < until) {
        u64 length = from < duration ? MIN(until - from, slot - from % slot) : until - from;
        struct trace_sample part = wait_part(profile->trace, wait, from, from + length);

        profile_add(profile, &part, 1);
        from += length;
    }
}

static bool wait_in_window(const struct feeding *feeding, const struct trace_sample *sample,
                           struct wait *wait)
{
    if (!wait_of_sample(feeding->profile->trace, sample, wait))
        return false;
    if (wait_clip(wait, feeding->window.from, feeding->window.until))
        return true;
    feeding->profile->stacks.count++;
    feeding->profile->stacks.by_end[sample->stack.end]++;
    return false;
}

static void add_wait(void *context, const struct trace_sample *sample)
{
    struct wait wait;

    if (wait_in_window(context, sample, &wait))
        add_span(context, &wait, wait.start, wait.end);
}

static struct feeding feeding_of(struct profile *profile)
{
    return (struct feeding){.profile = profile,
                            .window = filter_window(&profile->options->filter, profile->trace)};
}

static void feed_waits(const struct source *source, struct profile *profile)
{
    struct feeding feeding = feeding_of(profile);

    (void)source;
    trace_each_sample(profile->trace, add_wait, &feeding);
}

void waits_adapt_source(struct source *source)
{
    source->weighs_time = source->is_uneven = true;
    source->feed = feed_waits;
}

static const struct place *frame_for(struct feeding *feeding, const char *reason)
{
    struct trace *trace = feeding->profile->trace;
    union map_value *slot = map_slot(&feeding->frames, (uintptr_t)reason, 0);

    if (!slot->pointer) {
        const char *name = pool_printf(&trace->pool, WAIT_FRAME_PREFIX "%s]",
                                       reason == reason_cpu ? "runnable" : reason);

        slot->pointer = (void *)object_place(
            objects_get(trace->objects, OBJECT_MEMORY, bytes_of_text(name), (struct bytes){0}), 0);
    }
    return slot->pointer;
}

bool place_is_wait(const struct place *place)
{
    return place->object->kind == OBJECT_MEMORY &&
           !strncmp(place->object->name, WAIT_FRAME_PREFIX, strlen(WAIT_FRAME_PREFIX));
}

static void add_wait_under_its_reason(struct feeding *feeding, struct wait wait)
{
    const struct place *places[1 + SAMPLE_MAX_DEPTH];
    struct trace_sample topped = *wait.sample;

    places[0] = frame_for(feeding, wait_reason_word(&wait));
    memcpy(places + 1, topped.stack.places, topped.stack.depth * sizeof(void *));
    topped.stack.places = places;
    topped.stack.depth++;
    wait.sample = &topped;
    add_span(feeding, &wait, wait.start, wait.runnable);
    places[0] = frame_for(feeding, reason_cpu);
    add_span(feeding, &wait, wait.runnable, wait.end);
}

static void weigh_sample(void *context, const struct trace_sample *sample)
{
    struct feeding *feeding = context;

    if (sample->event == feeding->clock->id)
        map_slot(&feeding->weights, sample->thread, 0)->number += MAX(sample->period, 1);
}

/* Samples may count cycles, or miss their rate. They only share out the time that was measured. */
static u64 ns_of_sample(const struct feeding *feeding, const struct trace_sample *sample)
{
    const struct trace *trace = feeding->profile->trace;
    const struct trace_thread *thread = trace_thread(trace, sample->thread);
    u64 weight = map_get(&feeding->weights, sample->thread, 0).number;

    if (thread && thread->time.thread && weight)
        return (u64)((unsigned __int128)thread->time.on_cpu * sample->period / weight);
    return feeding->clock->kind == EVENT_TIMER ? sample->period
                                               : trace_ticks_to_ns(trace, sample->period);
}

static void add_any_time(void *context, const struct trace_sample *sample)
{
    struct feeding *feeding = context;
    struct wait wait;

    if (sample->event == feeding->clock->id && sample->thread) {
        struct trace_sample timed = *sample;

        timed.period = ns_of_sample(feeding, sample);
        profile_add(feeding->profile, &timed, 1);
    } else if (wait_in_window(feeding, sample, &wait)) {
        add_wait_under_its_reason(feeding, wait);
    }
}

/* A thread that ran too briefly for a sample has still taken its time. */
static void add_unsampled_threads(const struct feeding *feeding)
{
    const struct trace *trace = feeding->profile->trace;

    for (size_t i = 0; i < trace->threads.count; i++) {
        const struct trace_thread *thread = &trace->threads.items[i];
        struct trace_sample unknown = {.time = thread->time.ended,
                                       .period = thread->time.on_cpu,
                                       .thread = thread->id,
                                       .stack.end = STACK_NOT_WALKED};

        if (unknown.period && !map_get(&feeding->weights, thread->id, 0).number)
            profile_add(feeding->profile, &unknown, 1);
    }
}

/* The event whose samples follow the time on the CPU, or NULL. */
static const struct trace_event *clock_of(const struct trace *trace)
{
    for (const struct trace_event *event = trace->events; event < trace->events + MAX_EVENTS;
         event++) {
        if (event->present && (event->kind == EVENT_TIMER || !strcmp(event->name, "cycles")))
            return event;
    }
    return NULL;
}

static void feed_wall_time(const struct source *source, struct profile *profile)
{
    struct feeding feeding = feeding_of(profile);

    (void)source;
    feeding.clock = clock_of(profile->trace);
    trace_each_sample(profile->trace, weigh_sample, &feeding);
    trace_each_sample(profile->trace, add_any_time, &feeding);
    add_unsampled_threads(&feeding);
    free(feeding.weights.entries);
    free(feeding.frames.entries);
}

void waits_list_sources(struct trace *trace, source_list *sources)
{
    const struct trace_event *clock = clock_of(trace);
    const struct trace_event *waits = trace_event_of_kind(trace, EVENT_OFF_CPU);

    if (!clock || !waits)
        return;

    u64 lost = event_account(clock).lost + event_account(waits).lost;
    *array_push(sources) = (struct source){
        .name = WALL_TIME_NAME,
        .title = pool_printf(&trace->pool, WALL_TIME_NAME ": %s and %s together%s",
                             event_label(trace, clock), waits->name,
                             lost ? ", of which some samples were lost" : ""),
        .unit = "samples",
        .is_modelled = event_is_modelled(trace, clock),
        .weighs_time = true,
        .is_uneven = true,
        .parts = BIT(clock->id) | BIT(waits->id),
        .feed = feed_wall_time,
    };
}
