/* `report --latency`, for people. Times that are too coarse to tell calls apart are left out. */
#include <inttypes.h>

#include "host/report/info.h"
#include "host/report/pt/latency.h"
#include "host/util/function_name.h"
#include "host/util/quantity.h"
#include "host/util/text.h"

#define WIDEST_BAR   40
#define MOST_CAUSES  5
#define MOST_CALLERS 4
#define LEAST_CAUSE  20 /* a cause below this part of the greatest is left out */
#define UNUSUAL      2  /* after the first, only calls of so many times the median are explained */

/* The figures of one cause, each beside the median call's. */
#define CELL_COUNT      6
#define FIRST_TIME_CELL 4

struct cells {
    const char *texts[CELL_COUNT];
};

struct printer {
    const struct screen *screen;
    const struct latency *latency;
    struct trace *trace;
    bool has_times;
};

static const char *name_of(const struct printer *printer, const struct function *function)
{
    return printer->screen->has_full_names ? function->name
                                           : name_shortened(&printer->trace->pool, function->name);
}

static const char *duration_of(const struct printer *printer, u64 ticks)
{
    u64 ns = printer->has_times ? trace_ticks_to_ns(printer->trace, ticks) : 0;

    return ns ? pool_printf(&printer->trace->pool, "%s", format_duration(ns).text) : "-";
}

static const char *seconds_of(const struct printer *printer, u64 ns)
{
    return pool_printf(&printer->trace->pool, "%" PRIu64 ".%09" PRIu64, (u64)(ns / NS_PER_SECOND),
                       (u64)(ns % NS_PER_SECOND));
}

static const char *measure_text(const struct printer *printer, u64 measure)
{
    return pool_printf(&printer->trace->pool, "%s",
                       printer->latency->calls.by_time ? format_duration(measure).text
                                                       : grouped(measure).text);
}

static void print_heading(const struct printer *printer)
{
    const struct timed_calls *calls = &printer->latency->calls;
    struct trace *trace = printer->trace;
    const char *incomplete = phrase_for_incomplete(trace);
    struct overview overview = {.trace = trace};

    if (trace->has_run)
        overview_add(&overview, "Command", "%s", trace_command(trace));
    if (incomplete)
        overview_add(&overview, "Trace", "incomplete: %s", incomplete);
    overview_add(&overview, "Calls", "%s of %s", grouped(calls->ranked.count).text,
                 printer->latency->function);
    if (calls->partial)
        overview_add(&overview, "Left out", "%s more, whose start or end is not in the trace%s",
                     grouped(calls->partial).text,
                     calls->gaps && trace->pt_setup.mode == PT_MODE_CIRCULAR
                         ? "; raise `size` in --pt to hold longer calls"
                         : "");
    if (calls->gaps)
        overview_add(&overview, "Gaps", "%s; calls in them are not counted",
                     grouped(calls->gaps).text);
    if (!calls->by_time && calls->ranked.count)
        overview_add(&overview, "Ranked", "by instructions, since %s", why_not_by_time(trace));
    if (printer->has_times && calls->ranked.count && !printer->latency->ns[QUANTILE_MIN])
        overview_add(&overview, "Times", "a call that falls between two timestamps shows as 0 ns%s",
                     trace->pt_setup.control & RTIT_CTL_CYC_EN ? "" : "; --pt=cyc is finer");
    for (size_t i = 0; i < overview.facts.count; i++)
        print_fact(printer->screen, &overview.facts.items[i]);
    free(overview.facts.items);
}

static void print_quantiles(const struct printer *printer)
{
    static const char *const headings[QUANTILE_COUNT] = {"Min", "Median", "90%",
                                                         "99%", "99.9%",  "Max"};
    const struct latency *latency = printer->latency;
    FILE *out = printer->screen->out;

    fprintf(out, "\n%12s", "");
    for (enum quantile quantile = 0; quantile < QUANTILE_COUNT; quantile++)
        screen_print(printer->screen, STYLE_HEADING, " %10s", headings[quantile]);
    if (printer->has_times) {
        fprintf(out, "\n%-12s", "Time");
        for (enum quantile quantile = 0; quantile < QUANTILE_COUNT; quantile++)
            fprintf(out, " %10s", format_duration(latency->ns[quantile]).text);
    }
    fprintf(out, "\n%-12s", "Instructions");
    for (enum quantile quantile = 0; quantile < QUANTILE_COUNT; quantile++)
        fprintf(out, " %10s", grouped(latency->instructions[quantile]).text);
    putc('\n', out);
}

/* A run of empty rows takes one line, and a single call still has a bar. */
static void print_histogram(const struct printer *printer)
{
    const u64 *counts = printer->latency->histogram;
    FILE *out = printer->screen->out;
    u64 most = 1, left = printer->latency->calls.ranked.count;

    for (size_t bits = 0; bits < HISTOGRAM_SIZE; bits++)
        most = MAX(most, counts[bits]);
    screen_print(printer->screen, STYLE_HEADING, "\n%17s %10s\n",
                 printer->latency->calls.by_time ? "Time from" : "Instructions from", "Calls");
    for (size_t bits = 0; left; left -= counts[bits++]) {
        if (!counts[bits]) {
            if (bits && counts[bits - 1])
                fprintf(out, "%17s\n", "...");
            continue;
        }
        fprintf(out, "%17s %10s  ", measure_text(printer, histogram_bound(bits)),
                grouped(counts[bits]).text);
        for (u64 width = MAX(counts[bits] * WIDEST_BAR / most, 1); width; width--)
            putc('#', out);
        putc('\n', out);
    }
}

static void print_slowest(const struct printer *printer)
{
    const struct latency *latency = printer->latency;
    const struct screen *screen = printer->screen;

    screen_print(screen, STYLE_HEADING, "\n%7s %13s %8s %13s  %s\n", "Slowest", "Start", "Time",
                 "Instructions", "Thread");
    for (size_t i = 0; i < latency->slowest.count; i++) {
        const struct timed_call *call = latency->slowest.items[i].call;

        fprintf(screen->out, "%7zu %13s %8s %13s  %s/%u", i + 1,
                seconds_of(printer, trace_ns(printer->trace, call->time)),
                duration_of(printer, call->ticks), grouped(call->instructions).text,
                trace_thread_title(printer->trace, call->thread, call->time), call->thread);
        if (strcmp(call->function->name, latency->function) != 0)
            fprintf(screen->out, "  %s", name_of(printer, call->function));
        putc('\n', screen->out);
    }
}

/* " < caller < its caller", up to `most` of them. */
static const char *callers_on(const struct printer *printer, const function_path *path, size_t most)
{
    const char *text = "";

    for (size_t i = 1; i < MIN(path->count, most + 2); i++)
        text = pool_printf(&printer->trace->pool, "%s < %s", text,
                           i <= most ? name_of(printer, path->items[i]) : ELISION);
    return text;
}

static const char *count_text(const struct printer *printer, u64 count)
{
    return pool_printf(&printer->trace->pool, "%s", grouped(count).text);
}

static struct cells cells_of(const struct printer *printer, const struct excess *excess)
{
    return (struct cells){
        {count_text(printer, excess->cost.instructions),
         count_text(printer, excess->usual.instructions), count_text(printer, excess->cost.calls),
         count_text(printer, excess->usual.calls), duration_of(printer, excess->cost.ticks),
         duration_of(printer, excess->usual.ticks)}};
}

/* Returns how many columns they took. */
static size_t print_cells(const struct printer *printer, struct cells cells, const size_t *widths)
{
    size_t used = 0;

    for (size_t i = 0; i < (printer->has_times ? CELL_COUNT : FIRST_TIME_CELL); i++) {
        fprintf(printer->screen->out, "%*s  ", (int)widths[i], cells.texts[i]);
        used += widths[i] + 2;
    }
    return used;
}

static void print_excess(const struct printer *printer, const struct excess *excess,
                         const size_t *widths)
{
    const struct screen *screen = printer->screen;
    size_t room = screen_room(screen, print_cells(printer, cells_of(printer, excess), widths));

    room -= text_print_fitted(screen->out, name_of(printer, excess->function), room);
    if (room > strlen(" < " ELISION)) {
        char *callers = text_cut(callers_on(printer, &excess->path, MOST_CALLERS), room);

        screen_print(screen, STYLE_FAINT, "%s", callers);
        free(callers);
    }
    putc('\n', screen->out);
}

static void print_excesses(const struct printer *printer, const struct excess *excesses,
                           size_t count)
{
    const struct cells headings = {{"Instructions", "median", "Calls", "median", "Time", "median"}};
    size_t widths[CELL_COUNT] = {0};

    for (size_t row = 0; row <= count; row++) {
        struct cells cells = row < count ? cells_of(printer, &excesses[row]) : headings;

        for (size_t i = 0; i < CELL_COUNT; i++)
            widths[i] = MAX(widths[i], strlen(cells.texts[i]));
    }
    screen_style(printer->screen, STYLE_HEADING);
    print_cells(printer, headings, widths);
    screen_print(printer->screen, STYLE_HEADING, "Function < caller\n");
    for (size_t row = 0; row < count; row++)
        print_excess(printer, &excesses[row], widths);
}

static void explain(const struct printer *printer, size_t index)
{
    const struct latency *latency = printer->latency;
    const struct slow_call *slow = &latency->slowest.items[index];
    const struct excess *excesses = slow->excesses.items;
    struct pool *pool = &printer->trace->pool;
    u64 own = latency_measure(latency, slow->call),
        usual = latency_measure(latency, latency->median);
    const char *branch = "";
    size_t count = 0;

    while (count < MIN(slow->excesses.count, MOST_CAUSES) &&
           excesses[count].amount >= excesses[0].amount / LEAST_CAUSE)
        count++;
    if (!count || own <= usual)
        return;
    if (slow->branch.count)
        branch = pool_printf(pool, ", %.0f%% of that in %s%s", slow->branch_percent,
                             name_of(printer, slow->branch.items[0]),
                             callers_on(printer, &slow->branch, 2 * (size_t)MOST_CALLERS));
    putc('\n', printer->screen->out);
    screen_print_wrapped(printer->screen, 0,
                         pool_printf(pool, "Call %zu took %s%s more than the median call%s",
                                     index + 1, measure_text(printer, own - usual),
                                     latency->calls.by_time ? "" : " instructions", branch));
    print_excesses(printer, excesses, count);
}

static void print_next_step(const struct printer *printer)
{
    const struct timed_call *call = printer->latency->slowest.items[0].call;

    if (printer->has_times)
        fprintf(printer->screen->out,
                "\nTo see call 1 alone in report, script or export:\n    --tid %u --time %s,%s\n",
                call->thread, seconds_of(printer, trace_ns(printer->trace, call->time)),
                seconds_of(printer, trace_ns(printer->trace, call->time + call->ticks) + 1));
}

void latency_print(const struct screen *screen, const struct latency *latency)
{
    struct printer printer = {screen, latency, latency->trace, pt_can_time_calls(latency->trace)};

    print_heading(&printer);
    if (!latency->calls.ranked.count) {
        fputs(latency->calls.partial
                  ? "\nNo call of it lies whole in the trace.\n"
                  : "\nIt has no calls here. Those that were inlined are not seen.\n",
              screen->out);
        return;
    }
    print_quantiles(&printer);
    print_histogram(&printer);
    print_slowest(&printer);
    for (size_t i = 0; i < latency->slowest.count; i++) {
        if (!i || latency_measure(latency, latency->slowest.items[i].call) >=
                      UNUSUAL * latency_measure(latency, latency->median))
            explain(&printer, i);
    }
    print_next_step(&printer);
}
