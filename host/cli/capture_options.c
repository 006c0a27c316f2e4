#include "host/cli/capture_options.h"

#include <string.h>

#include "host/cli/branch_options.h"
#include "host/cli/counter_options.h"
#include "host/cli/ibs_options.h"
#include "host/cli/off_cpu_options.h"
#include "host/cli/pt_options.h"
#include "host/report/phrases.h"
#include "host/util/quantity.h"
#include "lib/wire/sample.h"

#define DEFAULT_FREQUENCY 999

/* clang-format off */
static const struct facility *const facilities[] = {
    &counters_facility,
    &pt_facility,
    &ibs_facility,
    &off_cpu_facility,
    &branches_facility,
    NULL,
};
/* clang-format on */

static struct {
    u64 frequency, max_depth, buffer_size, delay;
    unsigned call_graph, timer_source;
    bool wants_stacks, user_stacks_only, lossless, start_disabled;
} chosen = {.frequency = DEFAULT_FREQUENCY};

/* In the order of enum timer_source. */
static const char *const timer_sources[] = {"auto", "hpet", "pit", "ipi", "maskable", NULL};

static void take_frequency(const struct option_use *use)
{
    if (!strcmp(use->value, "max"))
        chosen.frequency = MAX_FREQUENCY;
    else
        take_number(use);
}

static void take_call_graph(const struct option_use *use)
{
    if (!strcmp(use->value, "dwarf")) /* perf's name for it */
        chosen.call_graph = CALL_GRAPH_CFI;
    else if (!strcmp(use->value, "lbr")) /* what is no sample is still unwound by tables */
        branch_options_take_call_graph();
    else if (strchr(use->value, ','))
        option_fail(use, "no stack is copied, so it takes no size; --max-stack sets the depth");
    else
        take_choice(use);
}

/* As in perf, a bare number is in milliseconds, and -1 leaves it to the program. */
static void take_delay(const struct option_use *use)
{
    if (!strcmp(use->value, "-1"))
        chosen.start_disabled = true;
    else if (!parse_duration(use->value, NS_PER_MS, &chosen.delay))
        option_fail(use, "expected milliseconds, or a time such as 1.5s");
}

/* PT and IBS take the place of timed samples, unless -F or -e asks for those too, or -b has no
 * others. */
static u64 timed_frequency(void)
{
    unsigned replacements = FACILITY_IBS | (capture_needs() & FACILITY_BRANCHES ? 0 : FACILITY_PT);
    bool is_replaced =
        capture_needs() & replacements && !option_given("freq") && !option_given("event");

    return is_replaced ? 0 : chosen.frequency;
}

static void reject_unused_options(u64 frequency)
{
    static const char *const about_samples[] = {"stacks", "user-stacks", "lossless",
                                                "buffer", "delay",       "start-disabled"};

    if (frequency)
        return;
    option_reject("timer", "without timed samples");
    for (size_t i = 0; i < ARRAY_SIZE(about_samples) && !capture_needs(); i++)
        option_reject(about_samples[i], "with -F 0, which captures nothing");
}

static void check_sampling(void)
{
    reject_unused_options(timed_frequency());
    if (chosen.call_graph == CALL_GRAPH_NONE) {
        option_reject("max-stack", "with --call-graph none");
        option_reject("stacks", "with --call-graph none");
    }
}

static void check_gate(void)
{
    if (chosen.delay)
        option_reject("start-disabled", "with --delay, which also starts with capture off");
}

static const struct option_spec sampling_specs[] = {
    {"freq", 'F', "HZ", "timed samples a second on each CPU (default 999; 0 for none)",
     take_frequency, .target = &chosen.frequency, .max = MAX_FREQUENCY},
    {"call-graph", 0, "MODE",
     "how stacks are walked: auto (unwind tables, else frame pointers; the default), fp, cfi, "
     "lbr (Intel's branch records) or none",
     take_call_graph, .target = &chosen.call_graph, .choices = call_graph_names},
    {"stacks", 'g', NULL, "record stacks, as is the default", take_flag,
     .target = &chosen.wants_stacks},
    {"max-stack", 0, "N", "cut stacks after N frames (default 512)", take_number,
     .target = &chosen.max_depth, .min = 1, .max = SAMPLE_MAX_USER_DEPTH},
    {"user-stacks", 'U', NULL, "charge samples in the kernel to the user stack that entered it",
     take_flag, .target = &chosen.user_stacks_only},
    {"lossless", 0, NULL, "hold the program while a buffer is full, and drop nothing", take_flag,
     .target = &chosen.lossless},
    {"buffer", 0, "SIZE", "each CPU's sample buffer (default 4M)", take_size,
     .target = &chosen.buffer_size, .min = MIN_BUFFER_SIZE, .max = MAX_BUFFER_SIZE},
    {"timer", 0, "SOURCE",
     "what interrupts for timed samples: auto (a cycle counter, else the first of these that "
     "works), hpet, pit, ipi or maskable",
     take_choice, .target = &chosen.timer_source, .choices = timer_sources},
    {0},
};

static const struct option_spec gate_specs[] = {
    {"delay", 'D', "MS", "switch capture on after this many milliseconds", take_delay,
     .target = &chosen.delay},
    {"start-disabled", 0, NULL,
     "leave capture off until the program calls prctl(PR_TASK_PERF_EVENTS_ENABLE)", take_flag,
     .target = &chosen.start_disabled},
    {0},
};

const struct option_group sampling_options = {"Capture", sampling_specs, check_sampling};
const struct option_group gate_options = {"When to capture", gate_specs, check_gate};

u64 capture_frequency(void)
{
    return chosen.frequency;
}

void gate_add_to_job(struct job *job)
{
    job->settings.start_disabled = chosen.start_disabled;
    job->settings.delay = chosen.delay;
}

unsigned capture_needs(void)
{
    unsigned needs = 0;

    for (const struct facility *const *facility = facilities; *facility; facility++)
        needs |= (*facility)->needs();
    return needs;
}

void capture_add_to_job(struct job *job, const struct machine *machine)
{
    struct job_message *settings = &job->settings;

    settings->frequency = timed_frequency();
    settings->timer_source = chosen.timer_source;
    settings->prefer_cycles = chosen.timer_source == TIMER_AUTO && !option_given("event");
    settings->call_graph = chosen.call_graph;
    settings->max_depth = chosen.max_depth;
    settings->user_stacks_only = chosen.user_stacks_only;
    settings->lossless = chosen.lossless;
    settings->buffer_size = chosen.buffer_size;
    gate_add_to_job(job);
    for (const struct facility *const *facility = facilities; *facility; facility++) {
        if ((*facility)->needs())
            (*facility)->add_to_job(job, machine);
    }
    reject_unused_options(settings->frequency);
}
