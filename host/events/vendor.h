/* The vendors' own event names, through libpfm4, for any processor and not just this one. */
#pragma once

#include "host/events/event.h"

struct vendor_event {
    char *name; /* in lower case, as perf lists it: "l1d.replacement" */
    const char *description;
    u64 code, second; /* the value of its second register, or 0 */
};

struct vendor_events {
    ARRAY(struct vendor_event) events;
};

/* Adds those of one kind of core. There are none where this libpfm4 has no table for it. */
void vendor_list(struct vendor_events *list, const struct pmu_model *model, enum core_kind core);
void vendor_list_free(struct vendor_events *list);

/* Gives an event that has a vendor's name its codes, or fails with the nearest name. */
void vendor_resolve(struct event *event, const struct pmu_model *model);
