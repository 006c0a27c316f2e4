/* The call timeline. An activation's tag says that its slice was begun. */
#include "host/export/pt.h"
#include "host/report/pt/filter.h"
#include "host/report/pt/profile.h"
#include "host/util/log.h"
#include "host/util/text.h"

#define MOST_SLICES_TO_LOAD 5000000 /* in a browser's 2 GB, roughly */

struct timeline {
    const struct export *export;
    struct perfetto *perfetto;
    u64 slice_count;
};

static u64 track_of(struct replay *replay)
{
    struct timeline *timeline = replay->context;
    struct replayed_thread *thread = replay->thread;
    struct pool *pool = &timeline->export->trace->pool;

    if (!thread->tag)
        thread->tag = perfetto_track(timeline->perfetto, thread->id,
                                     thread->id ? "calls, from Intel PT"
                                                : pool_printf(pool, "CPU %u", thread->cpu));
    return thread->tag;
}

static u64 ns_of(const struct replay *replay)
{
    return trace_ns(replay->sites->trace, replay->thread->time);
}

static void begin_slice(struct replay *replay, struct activation *activation)
{
    struct timeline *timeline = replay->context;

    activation->tag = true;
    timeline->slice_count++;
    perfetto_begin_slice(timeline->perfetto, track_of(replay), ns_of(replay),
                         activation->function->name);
}

static void enter(struct replay *replay)
{
    const struct timeline *timeline = replay->context;
    struct activation *top = thread_top(replay->thread);

    if (replay_passes(&timeline->export->options->filter, replay, top->entered_at))
        begin_slice(replay, top);
}

static void leave(struct replay *replay, bool is_seen)
{
    const struct timeline *timeline = replay->context;

    (void)is_seen;
    if (thread_top(replay->thread)->tag)
        perfetto_end_slice(timeline->perfetto, track_of(replay), ns_of(replay));
}

static void mark_gap(struct replay *replay, const char *why)
{
    const struct timeline *timeline = replay->context;

    perfetto_instant(timeline->perfetto, track_of(replay), ns_of(replay),
                     pool_printf(&timeline->export->trace->pool, "gap: %s", why));
}

void perfetto_write_pt(const struct export *export, struct perfetto *perfetto)
{
    const struct replay_visitor visitor = {.enter = enter,
                                           .leave = leave,
                                           .gap = mark_gap,
                                           .shortest_call_ns = export->shortest_call_ns};
    struct timeline timeline = {.export = export, .perfetto = perfetto};

    if (!pt_is_chosen(export->trace, &export->options->filter) || !pt_has_branches(export->trace))
        return;
    pt_replay(export->trace, &visitor, &timeline);
    if (timeline.slice_count > MOST_SLICES_TO_LOAD)
        log_warning(
            "%s calls may be more than Perfetto can load; choose some with --time or --longer-than",
            grouped(timeline.slice_count).text);
}
