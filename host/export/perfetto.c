/*
 * Samples for Perfetto. Each thread gets a flame chart for each event, in which a slice lasts
 * while one sample after another holds that frame. The first event's samples are also written as
 * such, for the flame graph of a selection.
 */
#include <stdlib.h>

#include "host/export/export.h"
#include "host/export/perfetto_waits.h"
#include "host/export/pt.h"
#include "host/report/caveats.h"
#include "host/report/processes.h"

/* A thread that gave no sample for this many intervals was not running. */
#define SILENT_INTERVALS 3

typedef ARRAY(const struct function *) function_list;

struct chart {
    u64 track;
    u64 last_ns, interval_ns;
    function_list open; /* from the root */
};

struct charting {
    const struct export *export;
    struct perfetto *perfetto;
    u64 events;        /* the chosen ones that have samples, other than waits */
    struct map charts; /* by thread and event */
    function_list stack;
};

static void list_functions(struct charting *charting, const struct stack *stack)
{
    bool hides_inlined = charting->export->options->inlining == INLINED_HIDDEN;

    charting->stack.count = 0;
    for (size_t i = stack->depth; i--;) {
        const struct place *place = stack->places[i];

        for (size_t j = place->depth; j > (hides_inlined ? place->depth - 1 : 0); j--)
            *array_push(&charting->stack) = place->frames[j - 1].function;
    }
    if (!stack->depth)
        *array_push(&charting->stack) =
            place_function(trace_unknown_place(charting->export->trace));
}

static struct chart *chart_of(struct charting *charting, const struct trace_sample *sample)
{
    struct trace *trace = charting->export->trace;
    union map_value *slot = map_slot(&charting->charts, sample->thread, sample->event);

    if (!slot->pointer) {
        struct chart *chart = slot->pointer = xcalloc(1, sizeof(*chart));
        const struct trace_event *event = &trace->events[sample->event];

        chart->track =
            perfetto_track(charting->perfetto, sample->thread,
                           pool_printf(&trace->pool, "samples of %s", event_label(trace, event)));
        chart->interval_ns = run_duration_ns(trace) / MAX(event->delivered, 1);
    }
    return slot->pointer;
}

static void close_slices(const struct charting *charting, struct chart *chart, size_t kept, u64 ns)
{
    for (; chart->open.count > kept; chart->open.count--)
        perfetto_end_slice(charting->perfetto, chart->track, ns);
}

static void extend_chart(const struct charting *charting, struct chart *chart, u64 ns)
{
    const function_list *stack = &charting->stack;
    size_t shared = 0;

    while (shared < MIN(chart->open.count, stack->count) &&
           chart->open.items[shared] == stack->items[shared])
        shared++;
    close_slices(charting, chart, shared, ns);
    for (size_t i = shared; i < stack->count; i++) {
        perfetto_begin_slice(charting->perfetto, chart->track, ns, stack->items[i]->name);
        *array_push(&chart->open) = stack->items[i];
    }
    chart->last_ns = ns;
}

static void chart_sample(void *context, const struct trace_sample *sample)
{
    struct charting *charting = context;
    struct trace *trace = charting->export->trace;

    if (!(charting->events & BIT(sample->event)) ||
        !filter_accepts(&charting->export->options->filter, trace, sample))
        return;

    struct chart *chart = chart_of(charting, sample);
    u64 ns = trace_ns(trace, sample->time), gap = chart->open.count ? ns - chart->last_ns : 0;

    if (gap > SILENT_INTERVALS * chart->interval_ns)
        close_slices(charting, chart, 0, chart->last_ns + chart->interval_ns);
    /* A counter has no interval in time, so follow what this thread has shown. */
    if (trace->events[sample->event].kind == EVENT_TIMER)
        chart->interval_ns = sample->period;
    else if (gap)
        chart->interval_ns =
            (chart->interval_ns + MIN(gap, SILENT_INTERVALS * chart->interval_ns) + 1) / 2;

    list_functions(charting, &sample->stack);
    extend_chart(charting, chart, ns);
    if (sample->event == __builtin_ctzll(charting->events))
        perfetto_sample(charting->perfetto, sample, charting->stack.items, charting->stack.count);
}

static void chart_samples(const struct export *export, struct perfetto *perfetto)
{
    struct charting charting = {
        .export = export,
        .perfetto = perfetto,
        .events = chosen_events(export->trace, &export->options->filter),
    };

    for (size_t i = 0; i < MAX_EVENTS; i++) {
        if (!export->trace->events[i].delivered || export->trace->events[i].kind == EVENT_OFF_CPU)
            charting.events &= ~BIT(i);
    }
    trace_each_sample_by_time(export->trace, chart_sample, &charting);
    for (size_t i = 0; i < charting.charts.capacity; i++) {
        struct chart *chart = charting.charts.entries[i].value.pointer;

        if (chart) {
            close_slices(&charting, chart, 0, chart->last_ns + chart->interval_ns);
            free(chart->open.items);
            free(chart);
        }
    }
    free(charting.charts.entries);
    free(charting.stack.items);
}

/* A slice for each command that the process ran. */
static void chart_life(struct trace *trace, struct perfetto *perfetto,
                       struct trace_process *process)
{
    const struct exit_message *end = process_end(trace, process);
    u64 track = perfetto_process_track(perfetto, process->id), ns = trace_ns(trace, process->born);

    perfetto_begin_slice(perfetto, track, ns, process_command(trace, process, process->born));
    /* The first process has no life before its exec. */
    for (size_t next = process == trace_first_process(trace); next < process->execs.count; next++) {
        ns = MAX(ns, trace_ns(trace, process->execs.items[next].since));
        perfetto_end_slice(perfetto, track, ns);
        perfetto_begin_slice(perfetto, track, ns, process->execs.items[next].command);
    }
    ns = MAX(ns, end ? trace_ns(trace, end->time) : run_duration_ns(trace));
    perfetto_end_slice(perfetto, track, ns);
    perfetto_instant(perfetto, track, ns, phrase_for_process_end(trace, process));
}

static void chart_processes(const struct export *export, struct perfetto *perfetto)
{
    struct trace *trace = export->trace;
    process_list processes = trace_processes_by_id(trace);

    for (size_t i = 0; processes.count > 1 && i < processes.count; i++) {
        if (filter_accepts_process(&export->options->filter, trace, processes.items[i]->id,
                                   UINT64_MAX))
            chart_life(trace, perfetto, processes.items[i]);
    }
    free(processes.items);
}

static void mark_end(struct trace *trace, struct perfetto *perfetto)
{
    u32 thread = trace->exit.thread ? (u32)trace->exit.thread : trace_first_process(trace)->id;

    perfetto_instant(perfetto, perfetto_track(perfetto, thread, NULL), run_duration_ns(trace),
                     pool_printf(&trace->pool, "the program %s", phrase_for_exit(trace)));
}

static void mark_caveats(struct trace *trace, struct perfetto *perfetto)
{
    sentences caveats = {0};

    list_caveats(trace, NULL, &caveats);
    for (size_t i = 0; i < caveats.count; i++)
        perfetto_instant(perfetto,
                         perfetto_track(perfetto, trace_first_process(trace)->id, "caveats"), 0,
                         caveats.items[i]);
    free(caveats.items);
}

void export_perfetto(const struct export *export)
{
    struct perfetto perfetto = perfetto_open(export->out, export->trace);

    mark_caveats(export->trace, &perfetto);
    chart_processes(export, &perfetto);
    chart_samples(export, &perfetto);
    perfetto_write_waits(export, &perfetto);
    perfetto_write_pt(export, &perfetto);
    mark_end(export->trace, &perfetto);
    perfetto_close(&perfetto);
}
