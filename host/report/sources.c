#include "host/report/sources.h"

#include "host/report/phrases.h"
#include "host/report/pt/profile.h"
#include "host/report/waits/sources.h"
#include "host/util/log.h"
#include "host/util/suggest.h"

struct feeding {
    struct profile *profile;
    u8 event;
};

static void feed_sample(void *context, const struct trace_sample *sample)
{
    const struct feeding *feeding = context;

    if (sample->event == feeding->event)
        profile_add(feeding->profile, sample, 1);
}

static void feed_event(const struct source *source, struct profile *profile)
{
    if (source->event && source->event->delivered)
        trace_each_sample(profile->trace, feed_sample,
                          &(struct feeding){profile, source->event->id});
}

static void list_events(struct trace *trace, source_list *sources)
{
    for (size_t i = 0; i < MAX_EVENTS; i++) {
        const struct trace_event *event = &trace->events[i];

        if (event_is_profile(event))
            *array_push(sources) = (struct source){
                .name = event->name,
                .title = phrase_for_event(trace, event),
                .unit = "samples",
                .is_modelled = event_is_modelled(trace, event),
                .weighs_time = event->kind == EVENT_TIMER,
                .event = event,
                .feed = feed_event,
            };
        if (event->present && event->kind == EVENT_OFF_CPU)
            waits_adapt_source(&sources->items[sources->count - 1]);
    }
}

/* Each appends the sources that it finds in the trace. */
static void (*const listers[])(struct trace *trace, source_list *sources) = {
    list_events,
    pt_list_sources,
    waits_list_sources,
};

static void check_event_name(struct trace *trace, const source_list *sources, const char *wanted)
{
    struct suggestion suggestion = {.typed = wanted};
    const char *names = "";

    for (size_t i = 0; i < sources->count; i++) {
        const char *name = sources->items[i].name;

        if (event_name_matches(name, wanted))
            return;
        suggestion_offer(&suggestion, name);
        names = pool_printf(&trace->pool, "%s%s%s", names, i ? ", " : "", name);
    }
    if (suggestion.best)
        fail("%s has no event %s; did you mean %s?", trace->path, wanted, suggestion.best);
    fail("%s has no event %s; it has %s", trace->path, wanted, *names ? names : "none at all");
}

static bool is_wanted(const struct filter *filter, const struct source *source)
{
    for (size_t i = 0; i < filter->events.count; i++) {
        if (event_name_matches(source->name, filter->events.items[i]))
            return true;
    }
    return !filter->events.count;
}

source_list sources_of(struct trace *trace, const struct filter *filter)
{
    source_list sources = {0};
    size_t kept = 0;

    for (size_t i = 0; i < ARRAY_SIZE(listers); i++)
        listers[i](trace, &sources);
    for (size_t i = 0; i < filter->events.count; i++)
        check_event_name(trace, &sources, filter->events.items[i]);
    for (size_t i = 0; i < sources.count; i++) {
        if (is_wanted(filter, &sources.items[i]))
            sources.items[kept++] = sources.items[i];
    }
    sources.count = kept;
    return sources;
}

static bool is_empty(const struct source *source)
{
    return source->event && !source->event->delivered;
}

/* To name all the events that a source adds up is to name that source. */
static bool choose_sum(struct trace *trace, const struct filter *filter, struct source *sum)
{
    source_list all = sources_of(trace, &(struct filter){0});
    u64 named = filter->events.count ? chosen_events(trace, filter) : 0;
    bool found = false;

    for (size_t i = 0; named && i < all.count && !found; i++) {
        *sum = all.items[i];
        found = sum->parts == named;
    }
    free(all.items);
    return found;
}

struct source source_choose(struct trace *trace, const struct filter *filter)
{
    struct source sum;

    if (choose_sum(trace, filter, &sum))
        return sum;

    source_list sources = sources_of(trace, filter);
    struct source chosen = {
        .name = "none", .title = "no event", .unit = "samples", .feed = feed_event};

    for (size_t i = sources.count; i--;) {
        if (i + 1 == sources.count || !is_empty(&sources.items[i]))
            chosen = sources.items[i];
    }
    if (sources.count > 1)
        log_note("%s has %zu events, and this shows %s; choose another with --event", trace->path,
                 sources.count, chosen.name);
    free(sources.items);
    return chosen;
}

struct profile *source_profile(const struct source *source, struct trace *trace,
                               const struct profile_options *options)
{
    struct profile *profile = profile_new(trace, options);

    source->feed(source, profile);
    profile_settle(profile);
    return profile;
}

u64 chosen_events(struct trace *trace, const struct filter *filter)
{
    source_list sources = sources_of(trace, filter);
    u64 events = 0;

    for (size_t i = 0; i < sources.count; i++) {
        if (sources.items[i].event)
            events |= BIT(sources.items[i].event->id);
        events |= sources.items[i].parts;
    }
    free(sources.items);
    return events;
}
