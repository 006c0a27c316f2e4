#include "host/cli/counter_options.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "host/cli/memory_options.h"
#include "host/cli/topdown_options.h"
#include "host/util/log.h"

#define LEAST_INSTRUCTIONS 128 /* Haswell's erratum HSW11, and Broadwell's BDM11 */

/* More than the return from an NMI can cause, so that the program gets on between two samples. */
#define LEAST_BUSY_PERIOD 1000

static struct event_list chosen;
static u64 period;
static bool whole_cpus;
static const struct pmu_model *model;
static struct passes passes;

void take_events(const struct option_use *use)
{
    events_parse(use->spec->target, use->value);
}

static void take_model(const struct option_use *use)
{
    char *names = xstrdup("");

    for (model = pmu_models; model->name && strcmp(model->name, use->value) != 0; model++) {
        char *longer = xprintf("%s%s%s", names, *names ? ", " : "", model->name);

        free(names);
        names = longer;
    }
    if (!model->name)
        option_fail(use,
                    "no such model; `list --target CONSOLE` names the board's, which is one "
                    "of %s",
                    names);
    free(names);
}

static bool wants_timer(void)
{
    for_each_event(event, &chosen) {
        if (event->column == TALLY_TIME)
            return true;
    }
    return false;
}

static void check_events(void)
{
    bool uses_count = mem_is_wanted(), uses_frequency = false;

    if (mem_is_wanted())
        option_reject("ibs", "with --mem, which takes IBS itself on AMD");
    if (!chosen.events.count && (mem_is_wanted() || topdown_is_wanted()) && option_given("freq") &&
        capture_frequency())
        events_parse(&chosen, "cpu-clock");
    if (!chosen.events.count && !mem_is_wanted() && (period || whole_cpus))
        events_parse(&chosen, generic_names[GENERIC_CYCLES].name);
    for_each_event(event, &chosen) {
        bool has_own_rate =
            event->request.period || event->request.frequency || event->request.is_follower;

        if (!event_needs_counter(event) && !event->source && event->column != TALLY_TIME)
            fail("-e %s: that can be counted and not sampled; use `baretrace stat`", event->name);
        uses_count |= event->column != TALLY_TIME && !has_own_rate;
        uses_frequency |=
            event->column == TALLY_TIME || (event_needs_counter(event) && !has_own_rate && !period);
    }
    if (!uses_count)
        option_reject("count", "on these events; cpu-clock takes -F");
    if (chosen.events.count && !uses_frequency)
        option_reject("freq", "where each event has a period or a frequency of its own");
    if (!chosen.request_count && !mem_is_wanted()) {
        option_reject("all-cpus", wants_timer() ? "on cpu-clock" : "on software events");
        option_reject("cpu", "without a counter's event");
    }
}

static const struct option_spec counter_specs[] = {
    {"event", 'e', "EVENTS",
     "sample these, such as cycles:u,cache-misses, page-faults or r01c2 (see `list`); :pp names "
     "the very instruction; can be repeated",
     take_events, .target = &chosen},
    {"count", 'c', "PERIOD", "take a sample every PERIOD events, and not at -F a second",
     take_number, .target = &period, .min = 1},
    {"mem", 0, "[=TERMS]",
     "sample one in PERIOD (-c) loads and stores for `baretrace mem`, by Intel's PEBS or AMD's "
     "IBS. The terms: noheap (do not track heap blocks), and on Intel ldlat=CYCLES (only slower "
     "loads)",
     take_mem, .target = NULL},
    TOPDOWN_OPTION("count where the pipeline's slots go, for `report`; there are then no samples "
                   "without -e or -F"),
    {"all-cpus", 'a', NULL,
     "sample each CPU as a whole: the counters run on, between threads and while it idles",
     take_flag, .target = &whole_cpus},
    {0},
};

const struct option_group counter_options = {"Counters", counter_specs, check_events};

static const struct option_spec model_specs[] = {
    {"cpu", 0, "MODEL",
     "the board's processor, such as skylake or zen3, for vendors' event names; the kernel "
     "refuses another",
     take_model, .target = &model},
    {0},
};

const struct option_group cpu_model_options = {"Board", model_specs, NULL};

static u64 least_period(const struct counter_request_message *request)
{
    switch (request->generic) {
    case GENERIC_CACHE_MISSES:
    case GENERIC_BRANCH_MISSES:
    case GENERIC_LLC_LOADS:
    case GENERIC_LLC_LOAD_MISSES:
    case GENERIC_DTLB_LOAD_MISSES:
    case GENERIC_DTLB_STORE_MISSES:
        return SHORTEST_PERIOD;
    case GENERIC_CYCLES:
    case GENERIC_REF_CYCLES:
        return request->frequency ? SHORTEST_TIMED_PERIOD : LEAST_BUSY_PERIOD;
    case GENERIC_INSTRUCTIONS:
        return request->frequency ? SHORTEST_TIMED_PERIOD : LEAST_INSTRUCTIONS;
    default:
        return request->rings & RING_KERNEL ? LEAST_BUSY_PERIOD : LEAST_INSTRUCTIONS;
    }
}

static void set_rate(struct event *event, u64 frequency)
{
    struct counter_request_message *request = &event->request;

    if (request->is_follower)
        return;
    if (!request->period && !request->frequency) {
        request->period = period;
        request->frequency = period ? 0 : frequency;
    }
    if (request->frequency)
        request->period = least_period(request);
    else if (!request->period)
        fail("-e %s: -F 0 takes no samples; give a rate, or a period with -c", event->name);
    else if (request->period < least_period(request))
        fail("-e %s: a period of %" PRIu64 " is too short for the program to get on; the least is "
             "%" PRIu64,
             event->name, request->period, least_period(request));
}

static unsigned needs(void)
{
    unsigned needs = chosen.request_count || topdown_is_wanted() ? FACILITY_COUNTERS : 0;

    for_each_event(event, &chosen) {
        needs |= event->source ? FACILITY_KERNEL : 0;
        needs |= event->request.precision ? FACILITY_PRECISE : 0;
        needs |= event->request.least_latency ? FACILITY_ACCESSES : 0;
    }
    needs |= mem_is_wanted() ? FACILITY_COUNTERS | FACILITY_ACCESSES : 0;
    return needs;
}

/* These are rare beside a counter's events, so every one is sampled unless a period is given. */
static void add_software_event(struct job *job, const struct event *event)
{
    u64 own_period = event->request.period ?: period;

    bake_message(&job->messages, &software_request_layout,
                 &(struct software_request_message){event->source, MAX(own_period, 1)});
}

/* The processor has one threshold for all its counters. */
static void prepare_for_accesses(struct job *job)
{
    u64 threshold = 0;

    for_each_event(event, &chosen) {
        const struct counter_request_message *request = &event->request;

        if (threshold && request->least_latency && request->least_latency != threshold)
            fail("-e %s: all events of one run need the same ldlat", event->name);
        threshold = MAX(threshold, request->least_latency);
        job->settings.data_mappings |=
            request->precision &&
            (request->least_latency || request->generic == GENERIC_L1D_LOADS ||
             request->generic == GENERIC_L1D_STORES);
    }
}

static void add_to_job(struct job *job, const struct machine *machine)
{
    if (mem_is_wanted())
        mem_add_to_job(&chosen, period, job, machine);
    prepare_for_accesses(job);
    for_each_event(event, &chosen) {
        if (event_needs_counter(event))
            set_rate(event, capture_frequency());
        else if (event->source)
            add_software_event(job, event);
    }
    job->settings.frequency = wants_timer() ? capture_frequency() : 0;
    if (!chosen.request_count && !topdown_is_wanted())
        return;
    passes = (struct passes){.job = job, .setup.whole_cpus = whole_cpus};
    topdown_add_to_setup(&passes.setup);
    passes_begin(&passes, &chosen, machine, model);
}

const struct facility counters_facility = {needs, add_to_job};

const struct pmu_model *cpu_model_from_options(void)
{
    return model;
}

struct passes *counter_passes(void)
{
    return passes.job ? &passes : NULL;
}
