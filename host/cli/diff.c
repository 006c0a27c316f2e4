#include "host/cli/command.h"
#include "host/cli/limit_options.h"
#include "host/cli/reader_options.h"
#include "host/export/flame_graph.h"
#include "host/report/report.h"
#include "host/report/settings.h"
#include "host/report/summary.h"
#include "host/util/destination.h"
#include "host/util/log.h"
#include "host/util/output.h"
#include "host/util/progress.h"

static const char *svg_path;
static bool as_json, as_markdown, by_total, absolute, shows_all, without_pager;

static const struct option_spec options[] = {
    {"svg", 'o', "OUT", "write a red and blue flame graph instead of the table; - is stdout",
     take_text, .target = &svg_path},
    {"children", 0, NULL, "compare total cost, not self cost", take_flag, .target = &by_total},
    {"absolute", 0, NULL, "compare time or event counts, not shares of each run", take_flag,
     .target = &absolute},
    {"all", 0, NULL, "show the rows that did not move too", take_flag, .target = &shows_all},
    FAIL_ABOVE_OPTION,
    {"markdown", 0, NULL, "print a comment for a pull request", take_flag, .target = &as_markdown},
    {"json", 0, NULL, "print the table as JSON", take_flag, .target = &as_json},
    FULL_NAMES_OPTION,
    {"stdio", 0, NULL, "use no pager", take_flag, .target = &without_pager},
    {0},
};

static void check_options(void)
{
    if (as_json) {
        option_reject("markdown", "with --json; choose one");
        option_reject("all", "with --json, which has every row");
    }
    if (svg_path) {
        option_reject("json", "on a flame graph");
        option_reject("markdown", "on a flame graph");
        option_reject("all", "on a flame graph");
        option_reject("children", "on a flame graph, which shows total cost");
    } else if (profile_options.grouping && profile_options.key != KEY_NONE) {
        fail("diff compares by code or by thread or CPU, not both; choose one with --thread or "
             "--cpu");
    }
}

static void show(const struct diff *diff, struct judgement *judgement)
{
    if (svg_path) {
        struct destination destination = destination_open(svg_path, false);
        flame_graph_write_diff(destination.file, diff);
        destination_close(&destination);
    } else if (as_json) {
        diff_print_json(stdout, diff, by_total);
    } else if (as_markdown) {
        fit_labels(&(struct screen){.has_full_names = wants_full_names}, diff->names);
        diff_print_markdown(stdout, diff, by_total, judgement);
    } else {
        struct screen screen = open_screen(!without_pager && !limits.count);

        fit_labels(&screen, diff->names);
        diff_print(&screen, diff, by_total);
    }
}

/* Of a trace with several events, the table is of the first that has a limit. */
static void show_limited_event(struct trace *trace)
{
    struct filter *filter = &profile_options.filter;
    source_list sources = sources_of(trace, filter);

    for (size_t i = 0; i < sources.count && sources.count > 1 && !filter->events.count; i++) {
        struct reading reading = diff_reading_of(trace, &sources.items[i]);
        const struct limit *limit = limit_for(&limits, &reading);

        if (limit && limit->event)
            *array_push(&filter->events) = sources.items[i].name;
    }
    free(sources.items);
}

/* Where the total is what matters, a function's share of it would only mislead. */
static bool compares_counts(const struct diff *diff)
{
    return absolute || as_markdown ||
           (!as_json && !svg_path && (limits.count || !diff_is_sampled(diff)));
}

static int tell(const struct diff *diff, struct judgement *judgement)
{
    int status = judgement_status(judgement);

    fflush(stdout);
    if (!strcmp(diff->old.trace->path, diff->new.trace->path))
        log_warning("this holds %s against itself", diff->old.trace->path);
    judgement_tell(judgement);
    if (status == EXIT_PAST_LIMIT)
        diff_tell_of_rises(diff);
    return status;
}

static int run(char **operands)
{
    /* As in perf, the last two runs. */
    const char *old_path = operands[0] ? operands[0] : DEFAULT_TRACE_PATH ".old";
    const char *new_path = operands[0] && operands[1] ? operands[1] : DEFAULT_TRACE_PATH;
    struct trace *old = trace_open(old_path), *new = trace_open(new_path);

    PROGRESS_STEP("comparing");
    apply_options(old);
    check_functions(new);

    const struct filter judged = {.events = profile_options.filter.events};

    show_limited_event(new);

    struct diff diff = diff_make(old, new, &profile_options);
    struct judgement judgement = {0};

    if (by_total || svg_path)
        profile_require_callers(diff.names);
    diff.absolute = compares_counts(&diff);
    diff.shows_all = shows_all;
    if (limits.count)
        judgement = diff_judge(&diff, &judged, &limits);
    summary_warn_of_gaps(old);
    summary_warn_of_gaps(new);
    warn_of_different_settings(old, new);
    show(&diff, &judgement);

    int status = limits.count ? tell(&diff, &judgement) : 0;

    judgement_release(&judgement);
    diff_release(&diff);
    trace_close(old);
    trace_close(new);
    return status;
}

const struct command diff_command = {
    .name = "diff",
    .summary = "Compare two traces, as a table or a red and blue flame graph",
    .usage = "[OPTIONS] [OLD [NEW]]",
    .description = "OLD is " DEFAULT_TRACE_PATH ".old and NEW is " DEFAULT_TRACE_PATH
                   " unless given. Functions are matched by name, and so are the objects and "
                   "fields of two memory profiles.",
    .example = "baretrace diff before.data after.data\n"
               "baretrace diff --fail-above 1 --markdown before.data after.data\n"
               "baretrace diff --absolute --svg change.svg before.data after.data",
    .groups = {&(const struct option_group){"Output", options, check_options}, &frames_group,
               &filter_group},
    .max_operands = 2,
    .run = run,
};
