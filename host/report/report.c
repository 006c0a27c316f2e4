#include "host/report/report.h"

#include "host/report/caveats.h"
#include "host/report/cpu_use.h"
#include "host/report/info.h"
#include "host/report/ipc.h"
#include "host/report/topdown.h"
#include "host/util/function_name.h"
#include "host/util/text.h"

double share_of(const struct profile *profile, struct cost cost)
{
    return percent(cost.weight, tree_total(&profile->tree).weight);
}

static row_list shown_rows(const struct profile *profile, const struct report_options *options)
{
    row_list rows = rows_of(profile, &profile->tree);
    size_t kept = 0;

    rows_sort(&rows, profile, options->by_total);
    for (size_t i = 0; i < rows.count && (!options->most_rows || kept < options->most_rows); i++) {
        struct cost cost = options->without_total ? rows.items[i].self : rows.items[i].total;

        if (cost.count && share_of(profile, cost) >= options->least_percent)
            rows.items[kept++] = rows.items[i];
    }
    rows.count = kept;
    return rows;
}

static void make_tree(struct section *section, const struct report_options *options)
{
    const struct profile *profile = section->profile;
    struct pool *pool = &profile->trace->pool;
    struct tree_shape shape = {.folds_recursion = options->folds_recursion};
    struct name_search focus = {0};

    if (options->function) {
        shape.focus = &focus;
        focus.typed = pool_text(pool, bytes_of_text(options->function));
        for (size_t i = 1; i < profile->labels.count; i++)
            name_search_offer(&focus, profile->labels.items[i].name);

        const char *hint = name_search_hint(&focus);
        section->missing_function =
            pool_printf(pool, "No stack holds %s%s", focus.typed, *hint ? hint : ".");
    }
    section->tree = options->view == VIEW_CALLEES ? tree_of_callees(profile, &shape)
                                                  : tree_of_callers(profile, &shape);
    name_search_release(&focus);
}

struct report report_make(struct trace *trace, const struct report_options *options)
{
    struct report report = {.trace = trace, .options = options};
    source_list sources = sources_of(trace, &options->profile.filter);

    for (size_t i = 0; i < sources.count; i++) {
        if (sources.items[i].parts && !options->profile.filter.events.count)
            continue;

        struct section *section = array_push(&report.sections);
        section->source = sources.items[i];
        section->profile = source_profile(&section->source, trace, &options->profile);
        if (options->view == VIEW_TABLE)
            section->rows = shown_rows(section->profile, options);
        else
            make_tree(section, options);
        ipc_add_to_rows(section);
    }
    free(sources.items);
    return report;
}

void report_release(struct report *report)
{
    for (size_t i = 0; i < report->sections.count; i++) {
        profile_free(report->sections.items[i].profile);
        free(report->sections.items[i].rows.items);
        tree_release(&report->sections.items[i].tree);
    }
    free(report->sections.items);
}

static const char *phrase_for_selection(const struct section *section)
{
    const struct profile *profile = section->profile;
    struct pool *pool = &profile->trace->pool;
    const char *of_all =
        profile->skips_some ? "" : pool_printf(pool, " of %s", grouped(profile->stacks.count).text);

    return pool_printf(pool, "%s%s %s", grouped(tree_total(&profile->tree).count).text, of_all,
                       section->source.unit);
}

static void print_heading(const struct screen *screen, struct trace *trace,
                          const struct section *section)
{
    const struct profile *profile = section->profile;
    const struct source *source = &section->source;

    print_fact(screen, &(struct fact){"Event", source->title});
    if (source->event) {
        struct account account = event_account(source->event);

        print_fact(screen, &(struct fact){"Samples", phrase_for_account(trace, &account)});
    }
    if (source->event && profile->stacks.count)
        print_fact(screen, &(struct fact){"Stacks", phrase_for_stacks(trace, &profile->stacks)});
    if (source->event)
        print_caveats(screen, trace, source->event);
    if (profile->self_ns.count && trace->pmu == PMU_EMULATED)
        print_fact(screen, &(struct fact){"Times", "the emulator's, and not a processor's"});
    if (profile->gaps)
        print_fact(screen, &(struct fact){"Gaps", pool_printf(&trace->pool,
                                                              "%s; what ran in them is not counted",
                                                              grouped(profile->gaps).text)});
    if (profile->is_folded)
        print_fact(screen, &(struct fact){"Stacks", "--exact has folded their recursion"});
    if (profile->joins_midway)
        print_fact(screen,
                   &(struct fact){"Stacks", "not whole: callers from before --time are missing"});
    if (filter_is_set(&profile->options->filter))
        print_fact(screen, &(struct fact){"Selected", phrase_for_selection(section)});
    putc('\n', screen->out);
}

const char *section_emptiness(const struct report *report, const struct section *section)
{
    const struct profile *profile = section->profile;
    struct trace *trace = report->trace;

    if (!profile->stacks.count && !profile->skips_some)
        return pool_printf(&trace->pool, "Nothing to show: %s.",
                           phrase_for_emptiness(trace, section->source.event));
    if (!tree_total(&profile->tree).count)
        return "No sample passes the filters.";
    if (report->options->view != VIEW_TABLE && !tree_total(&section->tree).count)
        return section->missing_function;
    return NULL;
}

void fit_labels(const struct screen *screen, struct profile *profile)
{
    ARRAY(const char **) names = {0};

    for (size_t i = 0; i < profile->labels.count && !screen->has_full_names; i++) {
        *array_push(&names) = &profile->labels.items[i].name;
        *array_push(&names) = &profile->labels.items[i].detail;
    }
    names_shorten_apart(&profile->trace->pool, names.items, names.count);
    free(names.items);
}

static void print_section(const struct screen *screen, const struct report *report,
                          const struct section *section)
{
    const struct report_options *options = report->options;
    const struct profile *profile = section->profile;
    const char *emptiness = section_emptiness(report, section);

    print_heading(screen, report->trace, section);
    fit_labels(screen, section->profile);
    if (emptiness)
        screen_print_wrapped(screen, 0, emptiness);
    else if (options->view == VIEW_TABLE)
        print_rows(screen, profile, &section->rows, section->source.unit,
                   !options->without_total && !profile->lacks_callers);
    else
        print_tree(screen, report, section);
}

void report_print(const struct screen *screen, const struct report *report)
{
    struct trace *trace = report->trace;
    const char *incomplete = phrase_for_incomplete(trace);

    if (trace->has_run)
        print_fact(screen, &(struct fact){"Command", trace_command(trace)});
    if (incomplete)
        print_fact(screen, &(struct fact){"Trace",
                                          pool_printf(&trace->pool, "incomplete: %s", incomplete)});
    print_cpu_use(screen, trace);
    if (!topdown_print_trace(screen->out, trace) && !report->sections.count)
        fputs("\nThe trace holds no samples.\n", screen->out);
    for (size_t i = 0; i < report->sections.count; i++) {
        if (i)
            putc('\n', screen->out);
        print_section(screen, report, &report->sections.items[i]);
    }
}
