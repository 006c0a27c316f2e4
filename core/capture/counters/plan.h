/* The job's events, and which of them this run counts. */
#pragma once

#include "core/capture/counters/state.h"

struct planned_event {
    struct counter_request_message request; /* its name also ends in a NUL */
    u8 pass;
    u8 event;          /* what its samples carry */
    bool is_forwarded; /* IBS takes its samples */
};

struct counter_plan {
    bool has_setup;
    struct counter_setup_message setup;
    size_t count;
    struct planned_event events[MAX_COUNTER_REQUESTS];
};

extern struct counter_plan counter_plan;

/* A counter that runs only so that another's records are true. */
#define REQUEST_OF_HELPER 0xff

/* One pass on one CPU. */
struct placement {
    size_t count;
    u8 requests[MAX_BANK_COUNTERS], counters[MAX_BANK_COUNTERS];
    u64 codes[MAX_BANK_COUNTERS], choices[MAX_BANK_COUNTERS];
};

const struct failure *plan_configure(const struct frame *frame);
void plan_release(void);

static inline bool plan_is_first_run(void)
{
    return !counter_plan.setup.pass && !counter_plan.setup.is_repeat;
}

/* The rest needs each CPU's self-test done. */

/* 0 if this CPU cannot count it. */
u64 plan_code_on(const struct cpu_counters *own, const struct counter_request_message *request);

/* Asks for the job's timed samples from the cycle counter. False unless every CPU's interrupts. */
bool plan_sample_cycles(void);

/* Divides the events into passes, and tells the host. */
const struct failure *plan_make(void);

/* False if the pass does not fit, which cannot happen once the plan is made. */
bool plan_place(const struct cpu_counters *own, u64 pass, struct placement *placement);
