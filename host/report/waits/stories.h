/* Waits with what other samples tell of them: the lock's name, and the waker's stack. */
#pragma once

#include "host/report/filter.h"
#include "host/trace/data_object.h"
#include "host/trace/waits.h"

/* From the call into the C library on. The trace owns it, and keeps equal ones once. */
struct kept_stack {
    size_t depth;
    const struct place *places[]; /* leaf first */
};

/* Valid during the visit only. */
struct story {
    struct wait wait;
    const char *reason;
    const struct kept_stack *stack;
    const struct kept_stack *waker_stack; /* NULL without a waker, or if its sample was lost */
    u16 waker_cpu;                        /* known with that stack */

    /* Of a futex. */
    const char *title;              /* such as "bucket.lock in table"; else NULL */
    const struct data_object *data; /* that it lies in, or NULL */
    u32 holder;                     /* of a lock: who gave it up, or else who had it; or 0 */
};

typedef void story_visitor(void *context, const struct story *story);

/* In the order of their ends. */
void each_story(struct trace *trace, story_visitor *visit, void *context);

/* Cuts it to the filter's time. False if the filter lets none of it through. */
bool story_passes(struct story *story, struct trace *trace, const struct filter *filter);
