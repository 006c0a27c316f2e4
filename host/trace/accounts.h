/* What became of the samples, and how far their figures can be trusted. */
#pragma once

#include "host/trace/trace.h"

/* taken = delivered + filtered + lost, unless the kernel's own totals do not add up. */
struct account {
    u64 taken, delivered, filtered;
    u64 lost; /* both of these: */
    u64 lost_in_ring, lost_on_link;
};

struct stack_tally {
    u64 count;
    u64 by_end[STACK_END_COUNT];
};

/* Hits of probes and wake-ups only explain other samples, and say nothing of where time goes. */
static inline bool event_is_profile(const struct trace_event *event)
{
    return event->present && event->kind != EVENT_PROBE && event->kind != EVENT_WAKE_UP;
}

struct account event_account(const struct trace_event *event);

/* Over all events that are profiles. */
struct account trace_account(const struct trace *trace);

/* The same events, in one pass over the samples. */
struct stack_tally trace_tally_stacks(struct trace *trace);

/* The virtual PMU counts instructions, branches, loads and stores; all else is its model's. */
bool event_name_is_modelled(const struct trace *trace, const char *name);
bool event_is_modelled(const struct trace *trace, const struct trace_event *event);

/* The event's name, with " (modelled)" where it is. The trace owns it. */
const char *event_label(struct trace *trace, const struct trace_event *event);
