#include "host/cli/intervals.h"

#include <inttypes.h>

static void begin_interval(struct intervals *intervals)
{
    const struct counts *totals = intervals->totals;

    counts_free(&intervals->present);
    intervals->present =
        (struct counts){.list = totals->list, .passes = totals->passes, .scope = totals->scope};
}

void intervals_begin_run(struct intervals *intervals)
{
    begin_interval(intervals);
    intervals->last = (struct interval_message){0};
}

static void end_interval(struct intervals *intervals, struct trace *trace,
                         struct interval_message end)
{
    struct counts *present = &intervals->present;
    struct interval_message start = intervals->last;
    u64 ns = MAX(end.elapsed_ns, start.elapsed_ns);
    char stamp[32];

    intervals->last = end;
    present->began = start.time ?: present->began;
    present->ended = MAX(end.time, present->began);
    counts_end_stretch(present, trace);
    snprintf(stamp, sizeof(stamp), "%6" PRIu64 ".%09" PRIu64, ns / NS_PER_SECOND,
             ns % NS_PER_SECOND);
    present->stamp = stamp;
    if (intervals->as_json)
        counts_print_interval_json(intervals->out, present, ns, ns - start.elapsed_ns);
    else
        counts_print_interval(intervals->out, present, intervals->separator, !start.time);
    fflush(intervals->out);
    begin_interval(intervals);
}

void intervals_take_frame(struct intervals *intervals, struct trace *trace,
                          const struct frame *frame)
{
    struct interval_message interval;

    if (message_decode(&interval_layout, frame, &interval))
        end_interval(intervals, trace, interval);
    else
        counts_take_frame(&intervals->present, trace, frame);
}
