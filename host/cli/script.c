#include "host/report/script.h"
#include "host/cli/command.h"
#include "host/cli/pt_parts.h"
#include "host/cli/reader_options.h"
#include "host/report/pt/itrace.h"
#include "host/report/pt/profile.h"
#include "host/report/screen.h"
#include "host/report/summary.h"
#include "host/trace/branches.h"
#include "host/trace/file.h"
#include "host/trace/follow.h"
#include "host/trace/pt/chunks.h"
#include "host/util/log.h"
#include "host/util/mapped_file.h"
#include "lib/string.h"

static struct script script = {.options = &profile_options, .fields = USUAL_FIELDS};
static bool without_pager, follows;
static void (*print_pt)(const struct script *script);

static const char *const itrace_letters[] = {"i", "b", "c", "p", NULL};

/* perf's spellings of the same things are welcome too. */
static void take_itrace(const struct option_use *use)
{
    const char *view = use->value ? use->value : "c";

    if (!strcmp(view, "i") || !strcmp(view, "i1i") || !strcmp(view, "i0ns"))
        print_pt = itrace_print_instructions;
    else if (!strcmp(view, "b"))
        print_pt = itrace_print_branches;
    else if (!strcmp(view, "c") || !strcmp(view, "cr"))
        print_pt = itrace_print_calls;
    else if (!strcmp(view, "p"))
        print_pt = itrace_print_packets;
    else
        option_fail(use, "expected one of i (instructions), b (branches), c (calls), p (packets)");
}

static void take_fields(const struct option_use *use)
{
    char *list = xstrdup(use->value), *rest = list;

    if (*list != '+' && *list != '-')
        script.fields = 0;
    for (const char *word; (word = strsep(&rest, ","));) {
        u64 field =
            BIT(index_of_word(use, word + (*word == '+' || *word == '-'), script_field_names));

        script.fields = *word == '-' ? script.fields & ~field : script.fields | field;
    }
    free(list);
}

static const struct option_spec options[] = {
    {"fields", 'F', "FIELDS",
     "print these of comm, pid, tid, cpu, time, period, event, ip, sym, symoff, dso, srcline, "
     "insn, brstack, brstacksym, and of an access addr, data_src and weight; +FIELD and -FIELD "
     "change the usual set",
     take_fields, .choices = script_field_names},
    {"itrace", 0, "[=i|b|c|p]",
     "decode Intel PT into instructions, branches, calls (the default) or packets. With p, FILE "
     "may also be raw PT or a perf.data",
     take_itrace, .choices = itrace_letters},
    {"follow", 0, NULL, "decode Intel PT while the trace grows, until the run ends", take_flag,
     .target = &follows},
    {"longer-than", 0, "TIME", "in Intel PT's call trace, only calls this long, such as 50us",
     take_seconds, .target = &script.shortest_call_ns},
    {"hide-call-graph", 'G', NULL, "one line a sample, with its leaf", take_flag,
     .target = &script.without_stacks},
    {"no-inline", 0, NULL, "leave inlined functions out", take_no_inline,
     .target = &profile_options},
    {"ns", 0, NULL, "print times to the nanosecond", take_flag, .target = &script.in_ns},
    {"stdio", 0, NULL, "use no pager", take_flag, .target = &without_pager},
    {0},
};

static void check_options(void)
{
    if ((option_given("longer-than") || pt_parts_are_chosen()) && !print_pt)
        print_pt = itrace_print_calls;
    if (print_pt != itrace_print_calls)
        option_reject("longer-than", "unless --itrace is c");
    if (follows)
        option_reject("event", "with --follow, which decodes Intel PT");
}

static void reject_unused_options(void)
{
    if (print_pt) {
        option_reject("hide-call-graph", "on Intel PT");
        option_reject("no-inline", "on Intel PT");
    }
    if (script.fields & BRANCH_FIELDS && (print_pt || !trace_has_branches(script.trace)))
        fail("-F brstack and brstacksym are for the samples of `record -b`; in Intel PT, "
             "--itrace=b shows the branches");
    if (print_pt == itrace_print_packets)
        option_reject("fields", "on packets");
    if (print_pt == itrace_print_calls && script.fields & BIT(FIELD_INSN))
        fail("-F insn has no effect on calls; add --itrace=i or --itrace=b");
}

/* Without --itrace, PT is shown where no samples were chosen. */
static void choose_view(struct trace *trace)
{
    const struct filter *filter = &profile_options.filter;
    u64 events = chosen_events(trace, filter), sample_count = 0;

    for (size_t i = 0; i < MAX_EVENTS; i++)
        sample_count += events & BIT(i) ? trace->events[i].delivered : 0;
    if (print_pt) {
        pt_require(trace);
        if (!pt_is_chosen(trace, filter))
            option_reject("event", "with --itrace, which decodes Intel PT");
    } else if (!sample_count && pt_is_chosen(trace, filter)) {
        print_pt = script.fields & BIT(FIELD_INSN) ? itrace_print_instructions : itrace_print_calls;
        print_pt = pt_has_branches(trace) ? print_pt : itrace_print_packets;
    } else if (pt_is_chosen(trace, filter)) {
        log_note("these are the samples; --itrace decodes the Intel PT in %s", trace->path);
    } else if (!sample_count) {
        pt_refuse_counts_alone(trace, filter);
        log_note("%s holds no samples%s", trace->path, filter->events.count ? " of that" : "");
    }
}

static void print_trace(struct trace *trace)
{
    script.trace = trace;
    if (!trace_is_unread(trace)) {
        choose_view(trace);
        check_functions(trace);
    }
    reject_unused_options();
    script.without_stacks |= trace->run.call_graph == CALL_GRAPH_NONE;
    script.out = screen_open(!without_pager && !follows).out;
    if (print_pt)
        print_pt_parts(&script, print_pt);
    else
        script_print_samples(&script);
    fflush(script.out);
    if (follows)
        pt_require(trace);
    summary_qualify_figures(trace);
    summary_warn_of_gaps(trace);
    trace_close(trace);
}

static void print_foreign(struct bytes file)
{
    for (const struct option_spec *spec = filter_group.options; spec->name; spec++)
        option_reject(spec->name, "on a file that is no baretrace trace");
    for (const struct option_spec *spec = pt_part_options.options; spec->name; spec++)
        option_reject(spec->name, "on a file that is no baretrace trace");
    reject_unused_options();
    itrace_print_foreign_packets(screen_open(!without_pager).out, input_path, file);
}

static int run(char **operands)
{
    (void)operands;
    if (follows) {
        print_pt = print_pt ? print_pt : itrace_print_calls;
        print_trace(trace_follow(input_path));
        return 0;
    }

    int descriptor = trace_file_descriptor(input_path);
    struct bytes file = {0};

    if (print_pt == itrace_print_packets && map_descriptor(descriptor, &file) &&
        is_foreign_pt_file(file))
        print_foreign(file);
    else
        print_trace(trace_read(input_path, descriptor));
    unmap_file(file);
    return 0;
}

const struct command script_command = {
    .name = "script",
    .summary = "Print every sample as perf script does, or decode Intel PT",
    .usage = "[-i FILE] [--itrace=i|b|c|p] [-F FIELDS] [OPTIONS]",
    .example = "baretrace script | stackcollapse-perf.pl\n"
               "baretrace script --itrace=c --follow\n"
               "baretrace script -G -F tid,time,ip,sym,srcline --time 1,1.1",
    .groups = {&input_group, &(const struct option_group){"Output", options, check_options},
               &pt_part_options, &filter_group},
    .run = run,
};
