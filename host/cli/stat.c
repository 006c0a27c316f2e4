#include "host/cli/stat.h"

#include <string.h>

#include "host/cli/baseline_options.h"
#include "host/cli/command.h"
#include "host/cli/counter_options.h"
#include "host/cli/counts.h"
#include "host/cli/intervals.h"
#include "host/cli/machine_options.h"
#include "host/cli/regions.h"
#include "host/cli/topdown_options.h"
#include "host/util/destination.h"
#include "host/util/log.h"
#include "host/util/progress.h"
#include "host/util/quantity.h"

#define LONGEST_INTERVAL_MS 86400000

#define DEFAULT_EVENTS                                                                             \
    "task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,branches,"         \
    "branch-misses"
#define DETAILED_EVENTS                                                                            \
    "{L1-dcache-loads,L1-dcache-load-misses},{cache-references,cache-misses},"                     \
    "{dTLB-loads,dTLB-load-misses}"

static struct event_list chosen;
static u64 run_count = 1, interval_ms;
static const char *separator, *output;
static bool as_json, detailed, whole_cpus, per_cpu, per_thread, per_process;

static void add_optional_events(struct event_list *list, const char *names)
{
    size_t first = list->events.count;

    events_parse(list, names);
    for (size_t i = first; i < list->events.count; i++)
        list->events.items[i].request.is_optional = true;
}

void stat_settle_events(struct event_list *list)
{
    for_each_event(event, list) {
        if (event->request.precision)
            fail("-e %s: PEBS and IBS only sample, and counts are exact; leave out the p",
                 event->name);
        if (event->request.period || event->request.frequency)
            fail("-e %s: stat takes no samples; leave out period and freq", event->name);
        if (event->request.is_follower)
            fail("-e %s: stat takes no samples; leave out the S", event->name);
        if (event->is_energy && (per_cpu || per_thread || per_process))
            fail("-e %s: energy is the whole machine's, and cannot be divided; count it in a run "
                 "of its own",
                 event->name);
        if (event->is_energy && (region_words.words.count || interval_ms))
            fail("-e %s: energy is read only at the two ends of a run; count it without %s",
                 event->name, interval_ms ? "-I" : "--region");
        if (event->column == NO_TALLY && !event->is_energy)
            fail("-e %s: that can be sampled and not counted; use `baretrace record`", event->name);
    }
    if (!list->events.count)
        add_optional_events(list, topdown_is_wanted() ? "task-clock" : DEFAULT_EVENTS);
}

static void check_options(void)
{
    bool has_default_events = !chosen.events.count;

    if (output) {
        output_check_path(output);
        refuse_to_replace_trace(output);
    }
    if (as_json)
        option_reject("field-separator", "with --json; choose one");
    if (interval_ms)
        option_reject("repeat", "with -I, which follows one run");
    if (interval_ms || region_words.words.count)
        option_reject("topdown", "with -I or --region; give it a run of its own");
    if (per_cpu)
        option_reject("per-thread", "with --per-cpu; choose one");
    if (per_cpu || per_thread)
        option_reject("per-process", "with --per-cpu or --per-thread; choose one");
    if (separator && !strcmp(separator, "\\t"))
        separator = "\t";
    stat_settle_events(&chosen);
    if (detailed)
        add_optional_events(&chosen, DETAILED_EVENTS);
    baseline_prepare(&chosen, has_default_events, output);
}

static const struct option_spec stat_specs[] = {
    {"event", 'e', "EVENTS",
     "count these, such as instructions:u,branches:u (see `list`); can be repeated", take_events,
     .target = &chosen},
    {"detailed", 'd', NULL, "add the cache and TLB events", take_flag, .target = &detailed},
    TOPDOWN_OPTION("say where the pipeline's slots went, and what that means"),
    REGION_OPTION,
    {"interval-print", 'I', "MS",
     "also print the counts of every so many milliseconds, as they come", take_number,
     .target = &interval_ms, .min = 1, .max = LONGEST_INTERVAL_MS},
    {"repeat", 'r', "RUNS", "run this often, and give each mean and its standard error",
     take_number, .target = &run_count, .min = 1, .max = MOST_RUNS},
    {"field-separator", 'x', "SEP", "one line an event, with perf's fields separated by SEP",
     take_text, .target = &separator},
    {"json", 'j', NULL, "print the counts as JSON", take_flag, .target = &as_json},
    {"output", 'o', "FILE", "write the counts here, and not to stderr", take_text,
     .target = &output},
    {"all-cpus", 'a', NULL,
     "count each CPU as a whole: the counters run on, between threads and while it idles",
     take_flag, .target = &whole_cpus},
    {"per-cpu", 'A', NULL, "a line for each CPU", take_flag, .target = &per_cpu},
    {"per-thread", 0, NULL, "a line for each thread", take_flag, .target = &per_thread},
    {"per-process", 0, NULL, "a line for each process", take_flag, .target = &per_process},
    {0},
};

static const struct option_group stat_options = {"Options", stat_specs, check_options};

struct counting {
    const struct machine *machine;
    struct trace *trace; /* of this run */
    struct passes passes;
    struct counts counts;
    struct intervals intervals;
    int status;
};

static void take_frame(void *context, const struct frame *frame)
{
    struct counting *counting = context;

    passes_take_frame(&counting->passes, frame);
    counts_take_frame(&counting->counts, counting->trace, frame);
    regions_take_frame(&counting->counts, frame);
    if (interval_ms)
        intervals_take_frame(&counting->intervals, counting->trace, frame);
}

/* Empty for the only one. */
static struct short_text name_of_run(const struct counting *counting)
{
    u64 total = run_count * MAX(counting->passes.count, 1);
    struct short_text name = {""};

    if (total > 1)
        snprintf(name.text, sizeof(name.text), "run %u of %u",
                 (unsigned)counting->counts.elapsed.count + 1, (unsigned)total);
    return name;
}

/* False if no further run should follow. */
static bool run_pass(struct counting *counting, size_t pass)
{
    struct session_plan plan = {
        .job = counting->passes.job, .on_frame = take_frame, .context = counting};
    int status;

    PROGRESS_STEP("%s", name_of_run(counting).text);
    passes_select(&counting->passes, pass);
    do {
        plan.recording = recording_open(NULL);
        counting->trace = recording_trace(plan.recording);
        counts_begin_run(&counting->counts);
        intervals_begin_run(&counting->intervals);
        status = machine_run(counting->machine, &plan);
    } while (machine_calls_for_rerun(plan.recording));

    struct trace *trace = recording_trace(plan.recording);
    bool may_go_on = counts_end_run(&counting->counts, trace) && run_can_be_repeated(trace);

    if (!recording_finish(plan.recording, NULL, SUMMARY_PROBLEMS))
        status = EXIT_FAILED;
    if (status)
        counting->status = status;
    return may_go_on;
}

static void run_all(struct counting *counting)
{
    for (u64 run = 0; run < run_count; run++) {
        for (size_t pass = 0; !pass || pass < counting->passes.count; pass++) {
            if (pass == 1 && !run)
                log_note("the events outnumber the counters, so the program runs %zu times%s",
                         counting->passes.count, run_count > 1 ? " for each repeat" : "");
            if (run_pass(counting, pass))
                continue;
            if (!counting->counts.flaw)
                counting->counts.flaw = xstrdup("the runs were broken off");
            return;
        }
    }
}

static void print_counts(FILE *out, const struct counting *counting)
{
    char *settings = settings_given();

    if (as_json)
        counts_print_json(out, &counting->counts, settings, counting->status);
    else
        counts_print(out, &counting->counts, separator);
    free(settings);
}

static void write_counts(const struct counting *counting)
{
    struct destination destination = destination_open(output, false);

    print_counts(destination.file, counting);
    destination_close(&destination);
}

static enum count_scope chosen_scope(void)
{
    if (per_process)
        return SCOPE_PROCESS;
    if (per_thread)
        return SCOPE_THREAD;
    return per_cpu ? SCOPE_CPU : SCOPE_WHOLE;
}

static int run_stat(char **command)
{
    struct job *job = job_from_options(command, true);
    struct counting counting = {
        .machine = machine_from_options(
            (chosen.request_count || topdown_is_wanted() ? FACILITY_COUNTERS : 0) |
            (chosen.has_energy ? FACILITY_POWER : 0)),
        .passes = {.job = job,
                   .setup = {.whole_cpus = whole_cpus,
                             .cpu_tallies = true,
                             .thread_tallies = per_thread || per_process,
                             .may_repeat = !interval_ms,
                             .interval_ns = interval_ms * NS_PER_MS}},
        .counts = {.list = &chosen,
                   .passes = &counting.passes,
                   .stamp = interval_ms ? "summary" : NULL},
        .intervals = {stderr, separator, as_json, &counting.counts},
    };

    counting.counts.scope = chosen_scope();
    gate_add_to_job(job);
    topdown_add_to_setup(&counting.passes.setup);
    regions_add_to_job(&counting.counts, &counting.passes);
    passes_begin(&counting.passes, &chosen, counting.machine, NULL);
    if (interval_ms && output)
        counting.intervals.out = output_open(output);
    run_all(&counting);
    regions_finish(&counting.counts);
    if (counting.counts.elapsed.count && output && !interval_ms)
        write_counts(&counting);
    else if (counting.counts.elapsed.count)
        print_counts(counting.intervals.out, &counting);
    if (interval_ms && output)
        output_close(counting.intervals.out, output);
    counting.status = baseline_judge(&counting.counts, counting.status);
    counts_free(&counting.intervals.present);
    counts_free(&counting.counts);
    events_free(&chosen);
    job_free(job);
    return counting.status;
}

const struct command stat_command = {
    .name = "stat",
    .summary = "Run a program and count its events",
    .usage = "[-e EVENTS] [--topdown] [-r RUNS] [-x SEP] [-o FILE] [MACHINE] -- PROG ARGS",
    .description =
        "Runs a program as record does, and prints its counts on stderr, laid out as by perf stat. "
        "Counts are never scaled: where the events outnumber the counters, the program is run "
        "again for the rest. Events in braces, {A,B}, are counted in the same run.",
    .example = "baretrace stat -- gzip -9 -c big.txt > /dev/null\n"
               "baretrace stat -e instructions:u,branches:u -r 10 --machine amd -- ./app\n"
               "baretrace stat -e instructions:u --region 'BM_*' -- ./benchmarks\n"
               "baretrace stat -e instructions:u --baseline main.json --fail-above 1 -- ./app",
    .groups = {&stat_options, &baseline_options, &gate_options, MACHINE_GROUPS},
    .takes_program = true,
    .min_operands = 1,
    .run = run_stat,
};
