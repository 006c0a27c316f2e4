#include "host/cli/latency.h"

#include "host/cli/reader_options.h"
#include "host/report/pt/latency.h"
#include "host/report/pt/profile.h"
#include "host/report/summary.h"

#define USUAL_SHOWN 5

static const char *function;

static const struct option_spec specs[] = {
    {"latency", 0, "FUNCTION",
     "from Intel PT, show how long its calls took, and what the slowest ran that the median did "
     "not; --top says how many of those",
     take_text, .target = &function},
    {0},
};

static void check_options(void)
{
    static const char *const unused[] = {"callees",     "callers",       "call-graph", "children",
                                         "no-children", "percent-limit", "symbols",    "waits"};

    if (!function)
        return;
    for (size_t i = 0; i < ARRAY_SIZE(unused); i++)
        option_reject(unused[i], "with --latency");
    for (const struct option_spec *spec = frames_group.options; spec->name; spec++)
        option_reject(spec->name, "with --latency");
}

const struct option_group latency_options = {"Slow calls", specs, check_options};

void report_latency(u64 most_shown, bool as_json, bool may_page)
{
    struct trace *trace = open_input();

    pt_require(trace);
    if (!pt_is_chosen(trace, &profile_options.filter))
        option_reject("event", "with --latency, which reads Intel PT");

    struct latency latency =
        latency_of(trace, &profile_options.filter, function, most_shown ?: USUAL_SHOWN);
    summary_warn_of_gaps(trace);
    if (as_json) {
        latency_print_json(stdout, &latency);
    } else {
        struct screen screen = open_screen(may_page);

        latency_print(&screen, &latency);
    }
    latency_release(&latency);
    trace_close(trace);
}
