#include "host/report/info.h"

#include <inttypes.h>
#include <stdarg.h>
#include <time.h>

#include "host/report/branches/info.h"
#include "host/report/caveats.h"
#include "host/report/processes.h"
#include "host/report/pt/info.h"
#include "host/report/settings.h"
#include "host/report/stops.h"
#include "host/util/quantity.h"
#include "host/util/text.h"

#define LABEL_WIDTH 12

const struct info_part *const info_parts[] = {
    &pt_info_part,
    &branches_info_part,
    NULL,
};

void overview_add(struct overview *overview, const char *label, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    *array_push(&overview->facts) =
        (struct fact){label, pool_vprintf(&overview->trace->pool, format, values)};
    va_end(values);
}

static void add_run(struct overview *overview)
{
    struct trace *trace = overview->trace;
    time_t seconds = (time_t)(trace_wall_time(trace) / NS_PER_SECOND);
    char date[64];
    struct tm parts;

    overview_add(overview, "Command", "%s", trace_command(trace));
    overview_add(overview, "Directory", "%s", pool_text(&trace->pool, trace->run.directory));
    if (seconds && gmtime_r(&seconds, &parts) && strftime(date, sizeof(date), "%F %T UTC", &parts))
        overview_add(overview, "Started", "%s", date);
    overview_add(overview, "Program", "%s after %s, with %zu thread%s", phrase_for_exit(trace),
                 format_duration(run_duration_ns(trace)).text, trace->threads.count,
                 plural(trace->threads.count));
    if (trace_has_several_processes(trace))
        overview_add(overview, "Processes", "%s", phrase_for_processes(trace));
}

static void add_machine(struct overview *overview)
{
    static const char *const pmus[] = {
        [PMU_NONE] = "none",
        [PMU_EMULATED] = "virtual: cycles, misses and latency are modelled, not measured",
        [PMU_HARDWARE] = "hardware",
    };
    struct trace *trace = overview->trace;
    const struct run_message *run = &trace->run;

    overview_add(
        overview, "Machine", "%s%s%" PRIu64 " CPU%s%s, %" PRIu64 " node%s, %s of memory, %s",
        trace->machine, *trace->machine ? ": " : "", run->cpu_count, plural(run->cpu_count),
        run->has_service_cpu ? " and a service CPU" : "", run->node_count, plural(run->node_count),
        format_size(run->memory_size).text, run->x2apic ? "x2APIC" : "xAPIC");
    overview_add(overview, "Processor", "%s%sTSC at %.3f GHz", phrase_for_processor(trace),
                 *phrase_for_processor(trace) ? ", " : "", (double)run->tsc_hz / NS_PER_SECOND);
    if (phrase_for_clock(trace))
        overview_add(overview, "Clock", "%s", phrase_for_clock(trace));
    if (*phrase_for_settings(trace))
        overview_add(overview, "Settings", "%s", phrase_for_settings(trace));
    overview_add(overview, "PMU", "%s", pmus[trace->pmu]);
    overview_add(overview, "Options", "--call-graph %s%s%s%s%s --seed %" PRIu64 "%s%s",
                 call_graph_name(trace), run->user_stacks_only ? " -U" : "",
                 run->lossless ? " --lossless" : "", run->clear_environment ? " --clear-env" : "",
                 run->deterministic ? " --deterministic" : "", run->seed,
                 *trace->transport ? " --transport " : "", trace->transport);
}

static void add_samples(struct overview *overview)
{
    struct trace *trace = overview->trace;
    struct stack_tally tally = trace_tally_stacks(trace);
    u64 delivered = 0;

    for (size_t i = 0; i < MAX_EVENTS; i++) {
        const struct trace_event *event = &trace->events[i];
        struct account account = event_account(event);
        bool is_probe = event->kind == EVENT_PROBE;

        if (!event->present)
            continue;
        overview_add(overview, is_probe ? "Probe" : "Event", "%s", phrase_for_event(trace, event));
        overview_add(overview, is_probe ? "Hits" : "Samples", "%s",
                     phrase_for_account(trace, &account));
        delivered += account.delivered;
    }
    if (tally.count)
        overview_add(overview, "Stacks", "%s", phrase_for_stacks(trace, &tally));
    if (delivered)
        overview_add(overview, "Link", "%s of samples, %.1f bytes each",
                     format_size(trace->sample_bytes).text,
                     (double)trace->sample_bytes / (double)delivered);
}

static void add_caveats(struct overview *overview)
{
    sentences caveats = {0};

    list_caveats(overview->trace, NULL, &caveats);
    for (size_t i = 0; i < caveats.count; i++)
        overview_add(overview, "Caveat", "%s", caveats.items[i]);
    free(caveats.items);
}

static void add_files(struct overview *overview)
{
    const struct trace *trace = overview->trace;
    size_t counts[SERVED_REFUSED + 1] = {0};

    for (size_t i = 0; i < trace->served.count; i++) {
        if (trace->served.items[i].how < ARRAY_SIZE(counts))
            counts[trace->served.items[i].how]++;
    }
    if (trace->served.count)
        overview_add(overview, "Files", "%zu packed, %zu fetched, %zu refused",
                     counts[SERVED_PACKED], counts[SERVED_FETCHED], counts[SERVED_REFUSED]);
}

static void add_problems(struct overview *overview)
{
    struct trace *trace = overview->trace;
    const char *incomplete = phrase_for_incomplete(trace);
    sentences problems = {0};

    overview_add(overview, "Trace", "format %u, %s%s", trace->format_version ?: FORMAT_VERSION,
                 incomplete ? "incomplete: " : "complete", incomplete ? incomplete : "");
    list_problems(trace, &problems);
    list_empty_captures(trace, &problems);
    list_missing_symbols(trace, &problems);
    for (size_t i = 0; i < problems.count; i++)
        overview_add(overview, "Warning", "%s", problems.items[i]);
    free(problems.items);
}

struct overview overview_of(struct trace *trace)
{
    struct overview overview = {.trace = trace};

    if (trace->has_run) {
        add_run(&overview);
        add_machine(&overview);
    }
    add_samples(&overview);
    add_caveats(&overview);
    for (const struct info_part *const *part = info_parts; *part; part++)
        (*part)->add_facts(&overview);
    add_files(&overview);
    add_problems(&overview);
    return overview;
}

void print_fact(const struct screen *screen, const struct fact *fact)
{
    screen_print(screen, STYLE_HEADING, "%-*s ", LABEL_WIDTH - 1, fact->label);
    screen_print_wrapped(screen, LABEL_WIDTH, fact->text);
}

void print_caveats(const struct screen *screen, struct trace *trace,
                   const struct trace_event *event)
{
    sentences caveats = {0};

    list_caveats(trace, event, &caveats);
    for (size_t i = 0; i < caveats.count; i++)
        print_fact(screen, &(struct fact){"Caveat", caveats.items[i]});
    free(caveats.items);
}

void info_print(const struct screen *screen, struct trace *trace)
{
    struct overview overview = overview_of(trace);

    for (size_t i = 0; i < trace->served.count; i++) {
        if (trace->served.items[i].how == SERVED_FETCHED)
            overview_add(&overview, "Fetched", "%s", trace->served.items[i].path);
    }
    for (size_t i = 0; i < overview.facts.count; i++)
        print_fact(screen, &overview.facts.items[i]);
    free(overview.facts.items);

    print_process_tree(screen, trace);
    for (size_t i = 0; i < trace->stack_dumps.count; i++) {
        fputs("\nSniff ", screen->out);
        print_stack_dump(screen->out, trace, &trace->stack_dumps.items[i]);
    }
    if (trace->has_exit && trace->exit.cause == CAUSE_SIGNALLED) {
        fprintf(screen->out, "\nThe program %s\n", phrase_for_exit(trace));
        print_crash(screen->out, trace, &trace->exit);
    }
    print_crashed_children(screen->out, trace);
    if (trace->has_panic) {
        putc('\n', screen->out);
        print_panic(screen->out, trace);
    }
}
