/* What was counted, and for each function its heading, its hottest lines and its listing. */
#include "host/report/annotate/annotate.h"
#include "host/report/annotate/columns.h"
#include "host/report/annotate/line_sums.h"
#include "host/report/branches/info.h"
#include "host/report/caveats.h"
#include "host/report/info.h"
#include "host/util/function_name.h"
#include "host/util/text.h"

#define MOST_HOT_LINES 5

static void print_heading(const struct screen *screen, const struct figures *figures)
{
    struct trace *trace = figures->trace;
    const struct source *source = figures->source;

    if (trace->has_run)
        print_fact(screen, &(struct fact){"Command", trace_command(trace)});
    print_fact(screen, &(struct fact){"Event", source->title});
    if (source->event) {
        struct account account = event_account(source->event);

        print_fact(screen, &(struct fact){"Samples", phrase_for_account(trace, &account)});
        print_caveats(screen, trace, source->event);
    }
    if (figures->gaps)
        print_fact(screen, &(struct fact){"Gaps", pool_printf(&trace->pool,
                                                              "%s; what ran in them is not counted",
                                                              grouped(figures->gaps).text)});
    if (figures->records.are_present)
        print_fact(screen, &(struct fact){"Branches", phrase_for_branch_records(trace)});
    if (figures->records.has_cycles)
        print_fact(
            screen,
            &(struct fact){"Cycles",
                           "the mean of the block that a taken branch ends, from the one before"});
    if (figures->knows_loads)
        print_fact(
            screen,
            &(struct fact){"Latency",
                           pool_printf(&trace->pool, "mean cycles of a load that missed the L1%s",
                                       loads_are_modelled(figures)
                                           ? "; latencies and data sources are modelled"
                                           : "")});
}

static void print_title(const struct screen *screen, struct listing *listing)
{
    const struct subject *subject = listing->subject;
    const struct figures *figures = listing->figures;
    struct pool *pool = &listing->pool;
    const char *name = subject->function->name, *unit = figures->source->unit;
    sentences notes = listing_notes(listing);

    if (!screen->has_full_names)
        name = name_shortened(pool, name);
    if (subject->inlined)
        name = pool_printf(pool, "%s, inlined into %s",
                           pool_text(pool, bytes_of_text(subject->inlined->typed)), name);

    const char *cost = pool_printf(pool, "%s of %s %s, %.2f%%", grouped(subject->cost.count).text,
                                   grouped(figures->total.count).text, unit,
                                   percent(subject->cost.weight, figures->total.weight));
    putc('\n', screen->out);
    print_fact(screen,
               &(struct fact){"Function", pool_printf(pool, "%s in %s: %s", name,
                                                      subject->function->object->name, cost)});
    for (size_t i = 0; i < notes.count; i++)
        print_fact(screen, &(struct fact){"Note", notes.items[i]});
    free(notes.items);
}

/* Where loads were timed, the waiting matters more than the count of ops. */
static int compare_heat(const void *first, const void *second)
{
    const struct line_sum *one = first, *other = second;

    return order_of(other->loads.latency, one->loads.latency)
               ?: order_of(other->self.weight, one->self.weight)
                      ?: order_of(one->number, other->number);
}

static void print_hottest_lines(const struct screen *screen, struct listing *listing)
{
    struct columns columns = columns_for(screen, listing);
    line_sum_list sums = line_sums_of(listing);

    array_sort(&sums, compare_heat);
    for (size_t i = 0; i < MIN(sums.count, MOST_HOT_LINES) && sums.items[i].self.count; i++) {
        const struct line_sum *sum = &sums.items[i];

        if (!i) {
            putc('\n', screen->out);
            columns_print_heading(&columns, "Hottest lines");
        }

        size_t used =
            columns_print(&columns, &(struct cells){.cost = sum->self, .loads = &sum->loads});
        columns_end_line(&columns, used, STYLE_PLAIN,
                         phrase_for_line(listing, sum->file, sum->number));
    }
    free(sums.items);
}

static void print_subject(const struct screen *screen, struct annotation *annotation,
                          const struct subject *subject)
{
    struct listing listing = {
        .figures = &annotation->figures, .subject = subject, .texts = &annotation->texts};

    listing_make(&listing);
    print_title(screen, &listing);
    if (!annotation->hides_source)
        print_hottest_lines(screen, &listing);
    if (annotation->hides_instructions || subject_is_script(subject))
        print_source(screen, annotation, &listing);
    else
        print_instructions(screen, annotation, &listing);
    listing_release(&listing);
}

void annotation_print(const struct screen *screen, struct annotation *annotation)
{
    const struct figures *figures = &annotation->figures;
    size_t left = annotation->subjects.count - annotation->shown;

    print_heading(screen, figures);
    for (size_t i = 0; i < annotation->shown; i++)
        print_subject(screen, annotation, &annotation->subjects.items[i]);
    if (left)
        fprintf(screen->out, "\n%s other function%s: name one, or give --top N.\n",
                grouped(left).text, plural(left));
    if (annotation->subjects.count)
        return;
    putc('\n', screen->out);
    screen_print_wrapped(
        screen, 0,
        filter_is_set(figures->filter)
            ? "Nothing passes the filters."
            : pool_printf(&figures->trace->pool, "Nothing to show: %s.",
                          phrase_for_emptiness(figures->trace, figures->source->event)));
}
