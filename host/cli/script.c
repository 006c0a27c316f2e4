#include "host/report/script.h"
#include "host/cli/command.h"
#include "host/cli/reader_options.h"
#include "host/report/screen.h"
#include "host/report/summary.h"
#include "lib/string.h"

static struct script script = {.options = &profile_options, .fields = USUAL_FIELDS};
static bool without_pager;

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
    {"hide-call-graph", 'G', NULL, "one line a sample, with its leaf", take_flag,
     .target = &script.without_stacks},
    {"no-inline", 0, NULL, "leave inlined functions out", take_no_inline,
     .target = &profile_options},
    {"ns", 0, NULL, "print times to the nanosecond", take_flag, .target = &script.in_ns},
    {"stdio", 0, NULL, "use no pager", take_flag, .target = &without_pager},
    {0},
};

static int run(char **operands)
{
    (void)operands;
    script.trace = trace_open(input_path);
    script.without_stacks |= script.trace->run.call_graph == CALL_GRAPH_NONE;
    script.out = screen_open(!without_pager).out;
    script_print_samples(&script);
    fflush(script.out);
    summary_warn_of_gaps(script.trace);
    trace_close(script.trace);
    return 0;
}

const struct command script_command = {
    .name = "script",
    .summary = "print every sample, in the layout of perf script",
    .usage = "[-i FILE] [-F FIELDS] [OPTIONS]",
    .example = "baretrace script | stackcollapse-perf.pl\n"
               "baretrace script -G -F tid,time,ip,sym,srcline --time 1,1.1",
    .groups = {&input_group, &(const struct option_group){"Output", options, NULL}, &filter_group},
    .run = run,
};
