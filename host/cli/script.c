#include "host/report/script.h"
#include "host/cli/command.h"
#include "host/cli/reader_options.h"
#include "host/report/pt/itrace.h"
#include "host/report/screen.h"
#include "host/report/summary.h"
#include "host/trace/pt/chunks.h"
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
     "print these of comm, pid, tid, cpu, time, period, event, ip, sym, symoff, dso and srcline; "
     "+FIELD and -FIELD change the usual set",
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
    if (option_given("longer-than") && !print_pt)
        print_pt = itrace_print_calls;
    if (print_pt != itrace_print_calls)
        option_reject("longer-than", "unless --itrace is c");
}

static void follow_trace(void)
{
    script.trace = trace_follow(input_path);
    (print_pt ? print_pt : itrace_print_calls)(&script);
    pt_require(script.trace);
}

static void print_trace(void)
{
    struct trace *trace = script.trace = trace_open(input_path);

    if (!print_pt && trace_has_pt(trace) && !trace_account(trace).delivered)
        print_pt = pt_has_branches(trace) ? itrace_print_calls : itrace_print_packets;
    script.without_stacks |= trace->run.call_graph == CALL_GRAPH_NONE;
    if (print_pt)
        pt_require(trace);
    (print_pt ? print_pt : script_print_samples)(&script);
    fflush(script.out);
    summary_warn_of_gaps(trace);
}

static int run(char **operands)
{
    (void)operands;
    script.out = screen_open(!without_pager && !follows).out;
    if (print_pt == itrace_print_packets && !follows &&
        itrace_print_foreign_packets(script.out, input_path))
        return 0;
    if (follows)
        follow_trace();
    else
        print_trace();
    trace_close(script.trace);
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
               &filter_group},
    .run = run,
};
