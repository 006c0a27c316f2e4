#include "host/report/report.h"
#include "host/cli/branch_report.h"
#include "host/cli/command.h"
#include "host/cli/latency.h"
#include "host/cli/reader_options.h"
#include "host/report/summary.h"
#include "host/report/waits/ranking.h"
#include "host/util/log.h"

#define LEAST_PERCENT_IN_TREES 0.5

static struct report_options report_options;
static bool shows_waits;
static bool as_json, without_pager, keeps_recursion;

static void choose_view(const struct option_use *use, enum report_view view)
{
    if (report_options.view != VIEW_TABLE && report_options.view != view)
        option_fail(use, "a report shows callers, callees or a table; choose one");
    report_options.view = view;
}

static void take_callers(const struct option_use *use)
{
    choose_view(use, VIEW_CALLERS);
    report_options.function = use->value;
}

static void take_callees(const struct option_use *use)
{
    choose_view(use, VIEW_CALLEES);
    report_options.function = use->value;
}

enum order {
    ORDER_CALLER,
    ORDER_CALLEE,
    ORDER_NONE
};
static const char *const orders[] = {"caller", "callee", "none", NULL};

/* perf names a tree after the end that it starts from. */
static void take_call_graph(const struct option_use *use)
{
    size_t order = index_of_word(use, use->value, orders);

    choose_view(use, order == ORDER_CALLER   ? VIEW_CALLEES
                     : order == ORDER_CALLEE ? VIEW_CALLERS
                                             : VIEW_TABLE);
}

static const struct option_spec options[] = {
    {"callees", 0, "[=FUNCTION]", "show the tree of calls from the roots, or from FUNCTION",
     take_callees, .target = &report_options},
    {"callers", 0, "[=FUNCTION]",
     "show who calls each hot function, or FUNCTION, which may be a glob", take_callers,
     .target = &report_options},
    {"call-graph", 'g', "ORDER",
     "as in perf: caller is --callees, callee is --callers, none is the table", take_call_graph,
     .choices = orders},
    {"fold-recursion", 0, NULL,
     "show each cycle of calls in a tree once (the default, but in JSON)", take_flag,
     .target = &report_options.folds_recursion},
    {"no-fold-recursion", 0, NULL, "show every level of a recursion", take_flag,
     .target = &keeps_recursion},
    {"children", 0, NULL, "order the table by total cost", take_flag,
     .target = &report_options.by_total},
    {"no-children", 0, NULL, "show self cost only", take_flag,
     .target = &report_options.without_total},
    {"percent-limit", 0, "PERCENT", "hide what is smaller (0 in tables, 0.5 in trees)",
     take_percent, .target = &report_options.least_percent},
    {"top", 0, "N", "show the table's first N rows", take_number,
     .target = &report_options.most_rows, .min = 1},
    {"waits", 0, NULL, "rank what the threads waited for, in a trace of `record --off-cpu`",
     take_flag, .target = &shows_waits},
    {"json", 0, NULL, "print JSON", take_flag, .target = &as_json},
    FULL_NAMES_OPTION,
    {"stdio", 0, NULL, "use no pager", take_flag, .target = &without_pager},
    {0},
};

static void check_waits(void)
{
    static const char *const others[] = {"callees",     "callers",  "call-graph", "children",
                                         "no-children", "event",    "sort",       "lines",
                                         "inline",      "no-inline"};

    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        option_reject(others[i], "with --waits; `report -e offcpu-time` has the usual views");
    if (!option_given("percent-limit") && !option_given("top") && !as_json)
        report_options.least_percent = LEAST_PERCENT_IN_TREES;
}

static void report_waits(struct trace *trace)
{
    struct ranking_limits limits = {report_options.least_percent, report_options.most_rows};

    if (!trace_has_waits(trace))
        fail("%s holds no waits; record the program again with --off-cpu", trace->path);

    struct wait_ranking ranking = ranking_make(trace, &profile_options.filter);
    summary_warn_of_gaps(trace);
    if (as_json) {
        ranking_print_json(stdout, &ranking, limits);
    } else {
        struct screen screen = open_screen(!without_pager);

        ranking_print(&screen, &ranking, limits);
    }
    ranking_release(&ranking);
}

static void check_options(void)
{
    if (shows_waits)
        check_waits();
    if (report_options.view == VIEW_TABLE) {
        option_reject("fold-recursion", "on a table; add --callers or --callees");
        option_reject("no-fold-recursion", "on a table; add --callers or --callees");
        return;
    }
    if (keeps_recursion)
        option_reject("fold-recursion", "with --no-fold-recursion");
    report_options.folds_recursion |= !keeps_recursion && !as_json;
    option_reject("children", "on a tree");
    option_reject("no-children", "on a tree");
    option_reject("top", "on a tree; use --percent-limit");
    if (!option_given("percent-limit"))
        report_options.least_percent = LEAST_PERCENT_IN_TREES;
}

static int run(char **operands)
{
    /* "--callers main" is too natural to refuse. */
    if (operands[0] && (report_options.view == VIEW_TABLE || report_options.function))
        fail("report takes no operand; to read %s, put -i before it", operands[0]);
    if (option_given("branch-stack")) {
        report_branches(
            (struct branch_limits){report_options.least_percent, report_options.most_rows}, as_json,
            !without_pager);
        return 0;
    }
    if (option_given("latency")) {
        report_latency(report_options.most_rows, as_json, !without_pager);
        return 0;
    }
    report_options.function = operands[0] ? operands[0] : report_options.function;
    report_options.profile = profile_options;

    struct trace *trace = open_input();
    if (shows_waits) {
        report_waits(trace);
        trace_close(trace);
        return 0;
    }

    struct report report = report_make(trace, &report_options);
    for (size_t i = 0; i < report.sections.count; i++) {
        if (report_options.view != VIEW_TABLE || report_options.by_total)
            profile_require_callers(report.sections.items[i].profile);
    }
    summary_warn_of_gaps(trace);
    summary_explain_names(trace);
    if (as_json) {
        report_print_json(stdout, &report);
    } else {
        struct screen screen = open_screen(!without_pager);

        report_print(&screen, &report);
    }
    report_release(&report);
    trace_close(trace);
    return 0;
}

const struct command report_command = {
    .name = "report",
    .summary = "Show where the samples fell: a table, call trees or source lines",
    .usage = "[-i FILE] [OPTIONS]",
    .description =
        "Self is the share of samples in a function itself, and total adds those in what it "
        "calls. Each event gets a section of its own.",
    .example = "baretrace report\n"
               "baretrace report --callers=memcpy --time 0.5,\n"
               "baretrace report --sort thread,line --file my-program",
    .groups = {&input_group, &(const struct option_group){"Views", options, check_options},
               &latency_options, &branch_report_options, &frames_group, &filter_group},
    .max_operands = 1,
    .run = run,
};
