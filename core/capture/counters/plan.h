/* The job's events, and which of them this run counts. */
#pragma once

#include "core/capture/counters/state.h"
#include "lib/pmu/second_register.h"

struct planned_event {
    struct counter_request_message request; /* its name also ends in a NUL */
    u8 pass;
    u8 event;          /* what its samples carry */
    bool is_forwarded; /* IBS takes its samples */
    u8 metric_count;   /* as in its gauge */
};

struct counter_plan {
    bool has_setup;
    struct counter_setup_message setup;
    size_t count;
    size_t topdown_count; /* the last ones, which are the kernel's own */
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
    u64 second_values[SECOND_REGISTER_COUNT];
};

const struct failure *plan_configure(const struct frame *frame);
void plan_release(void);

static inline bool plan_is_first_run(void)
{
    return !counter_plan.setup.pass && !counter_plan.setup.is_repeat;
}

/* The request itself, unless it is a follower. */
size_t plan_leader_of(size_t request);

/* Whether two of the program's CPUs are threads of one core. */
bool plan_uses_siblings(void);

/* The rest needs each CPU's self-test done. */

/* 0 if this CPU cannot count it. */
u64 plan_code_on(const struct cpu_counters *own, const struct counter_request_message *request);

/* Asks for the job's timed samples from the cycle counter. False unless every CPU's interrupts. */
bool plan_sample_cycles(void);

/* Divides the events into passes, and tells the host. */
const struct failure *plan_make(void);

/* False if the pass does not fit, which cannot happen once the plan is made. */
bool plan_place(const struct cpu_counters *own, u64 pass, struct placement *placement);
