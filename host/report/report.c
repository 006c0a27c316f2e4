#include "host/report/report.h"

#include "host/report/caveats.h"
#include "host/report/info.h"
#include "host/util/suggest.h"
#include "host/util/text.h"

#define MOST_SUGGESTIONS 4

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

struct report report_make(struct trace *trace, const struct report_options *options)
{
    struct report report = {.trace = trace, .options = options};
    source_list sources = sources_of(trace, &options->profile.filter);

    for (size_t i = 0; i < sources.count; i++) {
        struct section *section = array_push(&report.sections);

        section->source = sources.items[i];
        section->profile = source_profile(&section->source, trace, &options->profile);
        if (options->view == VIEW_TABLE)
            section->rows = shown_rows(section->profile, options);
        else if (options->view == VIEW_CALLEES)
            section->tree = tree_of_callees(section->profile, options->function);
        else
            section->tree = tree_of_callers(section->profile, options->function);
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
    if (profile->gaps)
        print_fact(screen, &(struct fact){"Gaps", pool_printf(&trace->pool,
                                                              "%s; what ran in them is not counted",
                                                              grouped(profile->gaps).text)});
    if (filter_is_set(&profile->options->filter))
        print_fact(screen,
                   &(struct fact){"Selected",
                                  pool_printf(&trace->pool, "%s of %s %s",
                                              grouped(tree_total(&profile->tree).count).text,
                                              grouped(profile->stacks.count).text, source->unit)});
    putc('\n', screen->out);
}

/* Such as __strcmp_avx2 for strcmp, or ns::Type::run for run. */
static const char *names_that_hold(const struct profile *profile, const char *part)
{
    const char *names = "";

    for (size_t i = 1, count = 0; i < profile->labels.count && count < MOST_SUGGESTIONS; i++) {
        const char *name = profile->labels.items[i].name;

        if (strstr(name, part) && strcmp(name, part) != 0)
            names =
                pool_printf(&profile->trace->pool, "%s%s%s", names, count++ ? " or " : "", name);
    }
    return *names ? names : NULL;
}

static const char *phrase_for_missing_function(const struct profile *profile, const char *function)
{
    struct suggestion suggestion = {.typed = function};
    struct pool *pool = &profile->trace->pool;

    for (size_t i = 1; i < profile->labels.count; i++)
        suggestion_offer(&suggestion, profile->labels.items[i].name);

    const char *meant = names_that_hold(profile, function) ?: suggestion.best;
    return pool_printf(pool, "No stack holds %s%s", pool_text(pool, bytes_of_text(function)),
                       meant ? pool_printf(pool, "; did you mean %s?", meant) : ".");
}

const char *section_emptiness(const struct report *report, const struct section *section)
{
    const struct profile *profile = section->profile;
    struct trace *trace = report->trace;

    if (!profile->stacks.count)
        return pool_printf(&trace->pool, "Nothing to show: %s.",
                           phrase_for_emptiness(trace, section->source.event));
    if (!tree_total(&profile->tree).count)
        return "No sample passes the filters.";
    if (report->options->view != VIEW_TABLE && !tree_total(&section->tree).count)
        return phrase_for_missing_function(profile, report->options->function);
    return NULL;
}

static void print_section(const struct screen *screen, const struct report *report,
                          const struct section *section)
{
    const struct report_options *options = report->options;
    const struct profile *profile = section->profile;
    const char *emptiness = section_emptiness(report, section);

    print_heading(screen, report->trace, section);
    if (emptiness)
        screen_print_wrapped(screen, 0, emptiness);
    else if (options->view == VIEW_TABLE)
        print_rows(screen, profile, &section->rows, section->source.unit, !options->without_total);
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
    if (!report->sections.count)
        fputs("\nThe trace holds no samples.\n", screen->out);
    for (size_t i = 0; i < report->sections.count; i++) {
        if (i)
            putc('\n', screen->out);
        print_section(screen, report, &report->sections.items[i]);
    }
}
