#include "host/report/caveats.h"

#include "host/report/jit_advice.h"
#include "host/report/python_advice.h"
#include "host/trace/counts/kept.h"
#include "host/trace/precise.h"
#include "host/trace/pt/chunks.h"
#include "host/trace/pt/packets.h"
#include "host/trace/waits.h"
#include "host/util/text.h"

/* A rate counts as reached with this share of its samples, or with so few missing. */
#define ENOUGH_PERCENT  80
#define FEW_SAMPLES     20
#define CAPTURE_TIME_NS "capture_time_ns"

static double capture_seconds(const struct trace *trace)
{
    const struct trace_note *time = trace_statistic(trace, CAPTURE_TIME_NS);

    return time ? (double)time->value / NS_PER_SECOND : 0;
}

u64 frequency_reached(const struct trace *trace, const struct trace_event *event)
{
    double seconds = capture_seconds(trace);

    return seconds > 0 ? (u64)MIN((double)event_account(event).taken / seconds, UINT32_MAX) : 0;
}

bool event_misses_its_rate(const struct trace *trace, const struct trace_event *event)
{
    double due = capture_seconds(trace) * (double)event->frequency;
    double taken = (double)event_account(event).taken;

    return taken > 0 && taken < due * ENOUGH_PERCENT / 100 && due - taken > FEW_SAMPLES;
}

/* A counter's sample weighs the events since the last one, but a timer's weighs one period. */
static const char *phrase_for_rate(struct trace *trace, const struct trace_event *event)
{
    u64 reached = frequency_reached(trace, event);
    const char *effect = "";

    if (event->kind == EVENT_TIMER)
        effect = pool_printf(&trace->pool, ", so its samples stand for %.2g%% of the time",
                             percent(reached, event->frequency));
    return pool_printf(&trace->pool, "%s reached only %s Hz of the %s asked for%s; lower -F",
                       event->name, grouped(reached).text, grouped(event->frequency).text, effect);
}

static bool has_emulators_skid(const struct trace *trace, const struct trace_event *event)
{
    return (event->kind == EVENT_TIMER || event->kind == EVENT_COUNTER) && event->delivered &&
           !event_is_precise(event) && trace_is_emulated(trace);
}

void list_caveats(struct trace *trace, const struct trace_event *event, sentences *caveats)
{
    bool skids = false;

    for (const struct trace_event *each = trace->events; each < trace->events + MAX_EVENTS;
         each++) {
        if (event && each != event)
            continue;
        if (event_misses_its_rate(trace, each))
            *array_push(caveats) = phrase_for_rate(trace, each);
        skids |= has_emulators_skid(trace, each);
    }
    if (skids)
        *array_push(caveats) = "under emulation, samples skid to just after a jump, call or "
                               "return, which shifts the shares of lines and small functions; "
                               "-e EVENT:pp and --pt are exact";
    list_jit_advice(trace, event, caveats);
    list_python_advice(trace, caveats);
}

static bool capture_stayed_off(const struct trace *trace)
{
    const struct trace_note *time = trace_statistic(trace, CAPTURE_TIME_NS);

    return time && !time->value;
}

static const char *phrase_for_empty_event(struct trace *trace, const struct trace_event *event)
{
    const char *advice = "the run is too short for that period, or never has that event; lower it";

    if (event->kind == EVENT_PROBE && event_account(event).filtered)
        return pool_printf(&trace->pool,
                           "none of the %s probed calls returned after the time of --longer-than",
                           grouped(event_account(event).filtered).text);
    if (event->kind == EVENT_PROBE)
        return "no probed function was entered; its calls may be inlined, or go to another name";
    if (event_account(event).taken)
        advice = "all were filtered or lost";
    else if (event->kind == EVENT_OFF_CPU)
        advice = "no thread ever waited";
    else if (event->frequency)
        advice = "for a short run, raise -F";
    return pool_printf(&trace->pool, "there are no samples of %s: %s", event->name, advice);
}

const char *phrase_for_emptiness(struct trace *trace, const struct trace_event *event)
{
    if (trace_was_refused(trace))
        return pool_printf(&trace->pool, "the program %s", phrase_for_exit(trace));
    if (capture_stayed_off(trace))
        return "nothing was captured, since capture stayed off: the program ended before --delay, "
               "or never called prctl(PR_TASK_PERF_EVENTS_ENABLE)";
    if (event)
        return phrase_for_empty_event(trace, event);
    if (trace->pt_setup.control & RTIT_CTL_ADDR_CFGS)
        return "Intel PT traced no instruction: the program never ran inside --filter; its calls "
               "may be inlined, or go to another name";
    return "Intel PT traced no instruction";
}

/* Tracing is on from a TIP.PGE, or from a PSB+ that holds a FUP. */
static bool seek_flow(void *has_flow, size_t offset, const struct pt_packet *packet)
{
    (void)offset;
    *(bool *)has_flow = packet->type == ppt_tip_pge || packet->type == ppt_fup;
    return !*(bool *)has_flow;
}

static void seek_flow_in_chunk(void *has_flow, const struct pt_chunk *chunk)
{
    if (!*(bool *)has_flow)
        pt_each_packet(chunk->bytes, seek_flow, has_flow);
}

/* A live trace keeps no packets. */
static bool has_empty_pt(struct trace *trace)
{
    bool has_flow = false;

    if (trace_has_counts(trace))
        return !trace_counts(trace)->by_block.count;
    if (!trace->path || !trace_has_pt(trace) || !pt_has_branches(trace))
        return false;
    pt_each_chunk(trace, &(struct chunk_visitor){.visit = seek_flow_in_chunk,
                                                 .context = &has_flow,
                                                 .is_done = &has_flow});
    return !has_flow;
}

/* A live trace may not be fed its samples. */
static bool is_empty(const struct trace *trace, const struct trace_event *event)
{
    if (!event_is_profile(event) && !trace_has_pt(trace) &&
        (trace_has_waits(trace) || trace_has_memory_samples(trace)))
        return false; /* nobody asked for wake-ups or heap blocks as such */
    return event->present && !event->delivered && (trace->path || !event->totals.sent);
}

void list_empty_captures(struct trace *trace, sentences *problems)
{
    if (!trace->has_exit || trace_was_refused(trace))
        return;
    if (capture_stayed_off(trace)) {
        *array_push(problems) = phrase_for_emptiness(trace, NULL);
        return;
    }
    for (size_t i = 0; i < MAX_EVENTS; i++) {
        if (is_empty(trace, &trace->events[i]))
            *array_push(problems) = phrase_for_emptiness(trace, &trace->events[i]);
    }
    if (has_empty_pt(trace))
        *array_push(problems) = phrase_for_emptiness(trace, NULL);
}
