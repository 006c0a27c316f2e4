#include "host/cli/branch_report.h"

#include "host/cli/reader_options.h"
#include "host/report/summary.h"

#define USUAL_ROWS 15

static bool is_wanted;

static const struct option_spec specs[] = {
    {"branch-stack", 'b', NULL,
     "from `record -b` or Intel PT, rank the taken branches, their mispredictions and the cycles "
     "between them; --top says how many (15)",
     take_flag, .target = &is_wanted},
    {0},
};

static void check_options(void)
{
    static const char *const unused[] = {"callees",     "callers", "call-graph", "children",
                                         "no-children", "waits",   "latency"};

    if (!is_wanted)
        return;
    for (size_t i = 0; i < ARRAY_SIZE(unused); i++)
        option_reject(unused[i], "with -b");
    for (const struct option_spec *spec = frames_group.options; spec->name; spec++)
        option_reject(spec->name, "with -b");
}

const struct option_group branch_report_options = {"Branches", specs, check_options};

void report_branches(struct branch_limits limits, bool as_json, bool may_page)
{
    struct trace *trace = open_input();
    struct branch_counts counts = branch_counts_of(trace, &profile_options.filter);

    summary_warn_of_gaps(trace);
    if (as_json) {
        branches_print_json(stdout, &counts, limits);
    } else {
        struct screen screen = open_screen(may_page);

        if (!limits.most_rows && !option_given("percent-limit"))
            limits.most_rows = USUAL_ROWS;
        branches_print(&screen, &counts, limits);
    }
    branch_counts_release(&counts);
    trace_close(trace);
}
