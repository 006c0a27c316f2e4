/* Events as the user names them with -e. The syntax is perf's: see docs/counters.md. */
#pragma once

#include "host/util/memory.h"
#include "host/util/suggest.h"
#include "lib/pmu/events.h"
#include "lib/wire/counters.h"
#include "lib/wire/power.h"
#include "lib/wire/waits.h"

struct event {
    char *name;
    char *vendor_name;           /* if set, the request has no codes until vendor_resolve() */
    size_t column;               /* in a tally; below TALLY_FIRST_REQUEST, it needs no counter */
    enum software_source source; /* by which the kernel can sample it with no counter */
    bool is_mem_loads;           /* by that name, which with `p` means loads by their latency */
    bool is_offcore;             /* by its term, so that it may leave its code to the core */
    bool is_energy;              /* of the whole machine, so in no tally */
    enum energy_domain domain;
    struct counter_request_message request;
};

struct event_list {
    ARRAY(struct event) events;
    size_t request_count;
    bool has_energy;
};

/* The column of an event that can only be sampled, and of energy. */
#define NO_TALLY (TALLY_FIRST_REQUEST - 1)

/* What the kernel tallies or samples by itself. Ends in {0}. */
extern const struct software_event {
    const char *name, *alias;
    enum tally_column column;
    enum software_source source;
} software_events[];

static inline bool event_needs_counter(const struct event *event)
{
    return event->column >= TALLY_FIRST_REQUEST;
}

/* Adds the events of one -e, or fails with a message. */
void events_parse(struct event_list *list, const char *text);
void events_free(struct event_list *list);

/* Offers the names that need no vendor's list. */
void events_offer_names(struct suggestion *suggestion);

#define for_each_event(name, list)                                                                 \
    for (struct event * (name) = (list)->events.items;                                             \
         (name) && (name) < (list)->events.items + (list)->events.count; (name)++)
