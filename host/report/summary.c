#include "host/report/summary.h"

#include <sys/stat.h>

#include "host/report/caveats.h"
#include "host/report/cpu_use.h"
#include "host/report/processes.h"
#include "host/report/pt/info.h"
#include "host/report/python_advice.h"
#include "host/report/settings.h"
#include "host/report/stops.h"
#include "host/trace/precise.h"
#include "host/trace/waits.h"
#include "host/util/log.h"
#include "host/util/quantity.h"
#include "host/util/text.h"
#include "lib/wire/power.h"
#include "lib/wire/probe.h"

#define STATUS_MASK 0xff
#define SIGNAL_MASK 0x7f

#define MOST_CRASHES_NAMED 4

/* What a hit of a probe roughly costs. It only decides whether they are worth a mention. */
#define HIT_NS          (2 * NS_PER_US)
#define EMULATED_HIT_NS (50 * NS_PER_US)
#define FEW_HITS        2000

static void print_event(struct trace *trace, const struct trace_event *event)
{
    struct account account = event_account(event);

    log_note("%s sample%s of %s: %s", grouped(account.delivered).text, plural(account.delivered),
             phrase_for_event(trace, event),
             account.taken == account.delivered && !account.lost
                 ? "none lost"
                 : phrase_for_account(trace, &account));
}

static void print_waits(struct trace *trace)
{
    const struct trace_event *wake_ups = trace_event_of_kind(trace, EVENT_WAKE_UP);
    const struct trace_event *probes = trace_event_of_kind(trace, EVENT_PROBE);
    const struct trace_note *busy = trace_statistic(trace, "busy_time_ns");
    u64 hits = probes ? event_account(probes).taken : 0;

    if (wake_ups && event_account(wake_ups).lost)
        print_event(trace, wake_ups);
    if (busy && hits > FEW_HITS && !trace_has_memory_samples(trace) &&
        hits * (trace_is_emulated(trace) ? EMULATED_HIT_NS : HIT_NS) > busy->value / 10)
        log_note("the program was slowed by %s calls for memory, which were tracked to name its "
                 "locks; --off-cpu=noheap leaves malloc alone",
                 grouped(hits).text);
}

static void print_cpus(struct trace *trace)
{
    const char *phrase = phrase_for_cpu_use(trace);

    if (phrase)
        log_note("%s", phrase);
    else if (trace_has_waits(trace))
        log_note("`report --waits` ranks what the threads waited for");
}

static void print_samples(struct trace *trace)
{
    struct stack_tally tally = trace_tally_stacks(trace);

    for (size_t i = 0; i < MAX_EVENTS; i++) {
        if (event_is_profile(&trace->events[i]))
            print_event(trace, &trace->events[i]);
    }
    if (trace_has_waits(trace))
        print_waits(trace);
    if (tally.count)
        log_note("stacks: %s", phrase_for_stacks(trace, &tally));
    if (trace_account(trace).lost_in_ring)
        log_note("to lose none, sample less often, raise --buffer, or add --lossless");
}

static void print_file(struct trace *trace)
{
    const char *clock = phrase_for_clock(trace);
    struct stat status;

    if (!stat(trace->path, &status))
        log_note("the run took %s%s%s; its trace is %s (%s)",
                 format_duration(run_duration_ns(trace)).text, clock ? " at " : "", clock ?: "",
                 trace->path, format_size((u64)status.st_size).text);
}

static void warn_of_each(sentences *problems)
{
    for (size_t i = 0; i < problems->count; i++)
        log_warning("%s", problems->items[i]);
    free(problems->items);
}

static void note_caveats(struct trace *trace)
{
    sentences caveats = {0};

    list_caveats(trace, NULL, &caveats);
    for (size_t i = 0; i < caveats.count; i++)
        log_note("%s", caveats.items[i]);
    free(caveats.items);
}

static void warn_of_empty_captures(struct trace *trace)
{
    sentences problems = {0};

    list_empty_captures(trace, &problems);
    warn_of_each(&problems);
}

static void explain_missing_instruction(struct trace *trace, const struct exit_message *exit)
{
    if (trace_is_emulated(trace) && died_of_missing_instruction(trace, exit))
        log_note("that CPU is QEMU's emulation, which lacks AVX-512 and AMX; build with "
                 "-march=x86-64-v3 and not -march=native, or use KVM or a board");
}

static void print_children(struct trace *trace)
{
    process_list crashed = processes_that_crashed(trace);
    const char *survivors = phrase_for_survivors(trace);

    for (size_t i = 0; i < MIN(crashed.count, MOST_CRASHES_NAMED); i++)
        log_warning("%s%s", phrase_for_crash(trace, crashed.items[i]),
                    trace->path ? "; `baretrace info` has its stack" : "");
    if (crashed.count > MOST_CRASHES_NAMED)
        log_warning("%s more crashed", grouped(crashed.count - MOST_CRASHES_NAMED).text);
    if (crashed.count)
        explain_missing_instruction(trace, process_end(trace, crashed.items[0]));
    if (survivors)
        log_note("%s", survivors);
    free(crashed.items);
}

/* A kernel that does not know a part of the job can give only its number. */
static void print_refusal(struct trace *trace)
{
    static const struct {
        unsigned type;
        const char *feature;
    } parts[] = {
        {MSG_OFF_CPU, "--off-cpu"},
        {MSG_SOFTWARE_REQUEST, "sampling of page-faults, context-switches and syscalls"},
        {MSG_BRANCH_REQUEST, "branch records (-b, -j and --call-graph lbr)"},
        {MSG_SLOW_CALL, "--longer-than"},
        {MSG_CPU_CONTROL, "--cpu-freq and --prefetchers"},
        {MSG_ENERGY_REQUEST, "energy events"},
    };
    const char *reason = pool_text(&trace->pool, trace->exit.reason);

    log_note("%s", reason);
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        if (strstr(reason, pool_printf(&trace->pool, "a part (type %u)", parts[i].type)))
            log_note("that kernel is too old for %s", parts[i].feature);
    }
}

static void print_end(struct trace *trace)
{
    if (trace_was_refused(trace)) {
        print_refusal(trace);
    } else if (trace->has_exit && trace->exit.cause != CAUSE_EXITED) {
        log_note("the program %s", phrase_for_exit(trace));
        print_crash(stderr, trace, &trace->exit);
        explain_missing_instruction(trace, &trace->exit);
    }
    if (trace->has_panic) {
        fputs("baretrace: ", stderr);
        print_panic(stderr, trace);
    }
}

static void print_missing_names(struct trace *trace, bool faults)
{
    for (size_t i = 0; i < trace->missing_names.count; i++) {
        const struct missing_names_message *each = &trace->missing_names.items[i];

        if (!!each->is_fault == faults)
            (faults ? log_warning : log_note)("%s", pool_text(&trace->pool, each->sentence));
    }
}

void summary_explain_names(struct trace *trace)
{
    print_missing_names(trace, false);
    print_missing_names(trace, true);
}

void summary_print_problems(struct trace *trace)
{
    sentences problems = {0};

    list_problems(trace, &problems);
    warn_of_each(&problems);
    print_missing_names(trace, true);
    warn_of_empty_captures(trace);
    pt_warn_of_inexact_counts(trace);
    print_children(trace);
    print_end(trace);
}

void summary_warn_of_gaps(struct trace *trace)
{
    sentences problems = {0};
    const char *reason = phrase_for_incomplete(trace);

    if (reason)
        log_warning("%s is incomplete: %s", trace->path, reason);
    list_missing_symbols(trace, &problems);
    list_unread_python(trace, &problems);
    warn_of_each(&problems);
}

void summary_qualify_figures(struct trace *trace)
{
    note_caveats(trace);
    warn_of_empty_captures(trace);
}

void summary_print(struct trace *trace)
{
    if (!trace_was_refused(trace)) {
        print_samples(trace);
        note_caveats(trace);
        pt_print_summary(trace);
        if (trace_has_several_processes(trace))
            log_note("%s processes ran", grouped(trace->processes.count).text);
        print_cpus(trace);
        print_file(trace);
        summary_warn_of_gaps(trace);
        print_missing_names(trace, false);
    }
    summary_print_problems(trace);
    if (trace->has_exit && trace->exit.cause == CAUSE_EXITED && trace->exit.code)
        log_note("the program %s", phrase_for_exit(trace));
}

void summary_print_stack_dump(struct trace *trace, const struct stack_dump_message *dump)
{
    fputs("baretrace: ", stderr);
    print_stack_dump(stderr, trace, dump);
}

int exit_status_of(const struct exit_message *exit)
{
    switch (exit->cause) {
    case CAUSE_EXITED:
        return (int)(exit->code & STATUS_MASK);
    case CAUSE_SIGNALLED:
    case CAUSE_STOPPED:
        return EXIT_SIGNAL_BASE + (int)(exit->code & SIGNAL_MASK);
    case CAUSE_TIMED_OUT:
        return EXIT_TIMED_OUT;
    case CAUSE_CANNOT_RUN:
        return EXIT_CANNOT_RUN;
    case CAUSE_NOT_FOUND:
        return EXIT_NOT_FOUND;
    default:
        return EXIT_FAILED;
    }
}

int exit_status_of_trace(const struct trace *trace)
{
    return trace->has_exit && !trace->has_panic ? exit_status_of(&trace->exit) : EXIT_FAILED;
}
