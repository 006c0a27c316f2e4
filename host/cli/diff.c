#include "host/cli/command.h"
#include "host/cli/reader_options.h"
#include "host/export/flame_graph.h"
#include "host/report/report.h"
#include "host/report/settings.h"
#include "host/report/summary.h"
#include "host/util/destination.h"
#include "host/util/log.h"
#include "host/util/output.h"

static const char *svg_path;
static bool as_json, by_total, absolute, without_pager;

static const struct option_spec options[] = {
    {"svg", 'o', "OUT", "write a red and blue flame graph instead of the table; - is stdout",
     take_text, .target = &svg_path},
    {"children", 0, NULL, "compare total cost, not self cost", take_flag, .target = &by_total},
    {"absolute", 0, NULL, "compare time or event counts, not shares of each run", take_flag,
     .target = &absolute},
    {"json", 0, NULL, "print the table as JSON", take_flag, .target = &as_json},
    FULL_NAMES_OPTION,
    {"stdio", 0, NULL, "use no pager", take_flag, .target = &without_pager},
    {0},
};

static void check_options(void)
{
    if (svg_path) {
        option_reject("json", "on a flame graph");
        option_reject("children", "on a flame graph, which shows total cost");
    } else if (profile_options.grouping && profile_options.key != KEY_NONE) {
        fail("diff compares by code or by thread or CPU, not both; choose one with --thread or "
             "--cpu");
    }
}

static void show(const struct diff *diff)
{
    if (svg_path) {
        struct destination destination = destination_open(svg_path, false);
        flame_graph_write_diff(destination.file, diff);
        destination_close(&destination);
    } else if (as_json) {
        diff_print_json(stdout, diff, by_total);
    } else {
        struct screen screen = open_screen(!without_pager);

        fit_labels(&screen, diff->names);
        diff_print(&screen, diff, by_total);
    }
}

static int run(char **operands)
{
    /* As in perf, the last two runs. */
    const char *old_path = operands[0] ? operands[0] : DEFAULT_TRACE_PATH ".old";
    const char *new_path = operands[0] && operands[1] ? operands[1] : DEFAULT_TRACE_PATH;
    struct trace *old = trace_open(old_path), *new = trace_open(new_path);

    old->python.hides_native = hides_native;
    filter_learn_functions(&profile_options.filter, old);
    check_functions(new);

    struct diff diff = diff_make(old, new, &profile_options);

    diff.absolute = absolute;
    summary_warn_of_gaps(old);
    summary_warn_of_gaps(new);
    warn_of_different_settings(old, new);
    show(&diff);
    diff_release(&diff);
    trace_close(old);
    trace_close(new);
    return 0;
}

const struct command diff_command = {
    .name = "diff",
    .summary = "Compare two traces, as a table or a red and blue flame graph",
    .usage = "[OPTIONS] [OLD [NEW]]",
    .description = "OLD is " DEFAULT_TRACE_PATH ".old and NEW is " DEFAULT_TRACE_PATH
                   " unless given. Functions are matched by name, and so are the objects and "
                   "fields of two memory profiles.",
    .example = "baretrace diff before.data after.data\n"
               "baretrace diff --absolute --svg change.svg before.data after.data",
    .groups = {&(const struct option_group){"Output", options, check_options}, &frames_group,
               &filter_group},
    .max_operands = 2,
    .run = run,
};
