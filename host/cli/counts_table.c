#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "host/cli/counts.h"
#include "host/util/log.h"
#include "host/util/quantity.h"
#include "host/util/text.h"

#define NAME_WIDTH   32
#define METRIC_WIDTH 44
#define MODELLED     " (modelled)"

#define MICROJOULES_A_JOULE 1e6

/* What stands after the #. */
struct metric {
    double value;
    const char *unit; /* NULL if there is none */
    bool is_percentage, is_modelled;
};

struct line {
    const struct count_row *row;
    const struct event *event;
    const struct series *series;
    bool is_modelled;
    struct metric metric;
};

static const struct ratio {
    enum generic_event part, whole;
    bool is_percentage;
    const char *unit;
} ratios[] = {
    {GENERIC_INSTRUCTIONS, GENERIC_CYCLES, false, "insn per cycle"},
    {GENERIC_BRANCH_MISSES, GENERIC_BRANCHES, true, "of all branches"},
    {GENERIC_CACHE_MISSES, GENERIC_CACHE_REFERENCES, true, "of all cache refs"},
    {GENERIC_FRONT_END_STALLS, GENERIC_CYCLES, true, "frontend cycles idle"},
    {GENERIC_BACK_END_STALLS, GENERIC_CYCLES, true, "backend cycles idle"},
    {GENERIC_L1D_LOAD_MISSES, GENERIC_L1D_LOADS, true, "of all L1-dcache accesses"},
    {GENERIC_LLC_LOAD_MISSES, GENERIC_LLC_LOADS, true, "of all LL-cache accesses"},
    {GENERIC_DTLB_LOAD_MISSES, GENERIC_DTLB_LOADS, true, "of all dTLB cache accesses"},
};

static bool is_modelled(const struct counts *counts, const struct event *event)
{
    if (event->is_energy)
        return counts->is_emulated;
    return event_needs_counter(event) &&
           counts->modelled & BIT(event->column - TALLY_FIRST_REQUEST);
}

/* Only events that count the same rings of the same cores can be compared. */
static const struct event *find_partner(const struct counts *counts, const struct line *line,
                                        enum generic_event generic)
{
    const struct counter_request_message *own = &line->event->request;

    for_each_event(other, counts->list) {
        if (other->request.generic == generic && other->request.rings == own->rings &&
            other->request.cores == own->cores && line->row->columns[other->column].mean > 0)
            return other;
    }
    return NULL;
}

static struct metric rate_of(const struct line *line)
{
    static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
    double per_ns = line->series->mean / line->row->columns[TALLY_TIME].mean;
    double rate = per_ns * NS_PER_SECOND;
    size_t unit = 0;

    if (line->event->request.generic == GENERIC_CYCLES)
        return (struct metric){per_ns, "GHz", false, line->is_modelled};
    for (; rate >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
        rate /= 1000;
    return (struct metric){rate, units[unit], false, line->is_modelled};
}

static struct metric metric_of(const struct counts *counts, const struct line *line)
{
    if (!line->series->count || line->row->columns[TALLY_TIME].mean <= 0)
        return (struct metric){0};
    if (line->event->is_energy)
        return (struct metric){.value = line->series->mean / MICROJOULES_A_JOULE * NS_PER_SECOND /
                                        MAX(counts->elapsed.mean, 1),
                               .unit = "Watts"};
    if (line->event->column == TALLY_TIME)
        return (struct metric){.value = line->series->mean / MAX(counts->elapsed.mean, 1),
                               .unit = "CPUs utilized"};
    for (const struct ratio *ratio = ratios; ratio < ratios + ARRAY_SIZE(ratios); ratio++) {
        const struct event *whole = ratio->part == line->event->request.generic
                                        ? find_partner(counts, line, ratio->whole)
                                        : NULL;

        if (whole)
            return (struct metric){(ratio->is_percentage ? 100 : 1) * line->series->mean /
                                       line->row->columns[whole->column].mean,
                                   ratio->unit, ratio->is_percentage,
                                   line->is_modelled || is_modelled(counts, whole)};
    }
    return rate_of(line);
}

static u64 rounded(double value)
{
    return value < (double)INT64_MAX ? (u64)llround(value) : INT64_MAX;
}

static struct line line_of(const struct counts *counts, const struct count_row *row,
                           const struct event *event)
{
    return (struct line){.row = row,
                         .event = event,
                         .series = event->is_energy ? &counts->microjoules[event->domain]
                                                    : &row->columns[event->column]};
}

struct count_value counts_value(const struct counts *counts, const struct count_row *row,
                                const struct event *event)
{
    const struct series *series = line_of(counts, row, event).series;
    struct count_value value = {series, NULL, rounded(series->mean), is_modelled(counts, event)};

    if (event_needs_counter(event) &&
        counts->passes->of_request[event->column - TALLY_FIRST_REQUEST] == PASS_NEVER)
        value.absence = "not supported";
    else if (!series->count || !counts->was_switched_on)
        value.absence = "not counted";
    return value;
}

static struct short_text value_of(const struct counts *counts, const struct line *line, bool group)
{
    const char *absence = counts_value(counts, line->row, line->event).absence;
    size_t column = line->event->column;
    u64 count = rounded(line->series->mean), hundredths = (count + 5000) / 10000;
    struct short_text value;

    if (absence) {
        snprintf(value.text, sizeof(value.text), "<%s>", absence);
        return value;
    }
    if (line->event->is_energy) {
        snprintf(value.text, sizeof(value.text), "%.*f", group ? 3 : 6,
                 line->series->mean / MICROJOULES_A_JOULE);
        return value;
    }
    if (column == TALLY_TIME)
        count = hundredths / 100;

    int length = group ? snprintf(value.text, sizeof(value.text), "%s", grouped(count).text)
                       : snprintf(value.text, sizeof(value.text), "%" PRIu64, count);
    if (column == TALLY_TIME)
        snprintf(value.text + length, sizeof(value.text) - (size_t)length, ".%02" PRIu64,
                 hundredths % 100);
    return value;
}

static const char *unit_of(const struct line *line)
{
    if (line->event->is_energy)
        return "Joules";
    return line->event->column == TALLY_TIME ? "msec" : "";
}

struct count_cell counts_cell(const struct counts *counts, const struct count_row *row,
                              const struct event *event)
{
    struct line line = line_of(counts, row, event);
    const char *unit = unit_of(&line);

    return (struct count_cell){xprintf("%s%s%s%s", event->name, *unit ? " " : "", unit,
                                       is_modelled(counts, event) ? MODELLED : ""),
                               xstrdup(value_of(counts, &line, false).text)};
}

static double relative_spread(const struct series *series)
{
    return series->mean > 0 ? 100 * series_spread(series) / series->mean : 0;
}

size_t counts_repeats(const struct counts *counts)
{
    size_t passes = MAX(counts->passes->count, 1);

    return (counts->elapsed.count + passes - 1) / passes;
}

static void print_first_fields(FILE *out, const struct counts *counts, const struct count_row *row,
                               const char *gap)
{
    if (counts->stamp)
        fprintf(out, "%16s%s", counts->stamp, gap);
    if (row->label) {
        text_print_field(out, row->label, gap);
        fputs(gap, out);
    }
}

/* perf's fields, and after them one more for a modelled event. */
static void print_fields(FILE *out, const struct counts *counts, const struct line *line,
                         const char *gap)
{
    const struct metric *metric = &line->metric;

    print_first_fields(out, counts, line->row, gap);
    fprintf(out, "%s%s%s%s", value_of(counts, line, false).text, gap, unit_of(line), gap);
    text_print_field(out, line->event->name, gap);
    fputs(gap, out);
    if (counts_repeats(counts) > 1)
        fprintf(out, "%.2f%%%s", relative_spread(line->series), gap);
    fprintf(out, "%" PRIu64 "%s100.00%s",
            line->series->count ? rounded(line->row->columns[TALLY_TIME].mean) : 0, gap, gap);
    if (metric->unit)
        fprintf(out, "%.3f%s%s%s", metric->value, gap, metric->unit,
                metric->is_modelled && !line->is_modelled ? MODELLED : "");
    else
        fputs(gap, out);
    fprintf(out, "%s%s\n", line->is_modelled ? gap : "", line->is_modelled ? "modelled" : "");
}

static int print_metric(FILE *out, const struct line *line)
{
    const struct metric *metric = &line->metric;
    const char *label = metric->is_modelled && !line->is_modelled ? MODELLED : "";

    if (!metric->unit)
        return 0;
    if (metric->is_percentage)
        return fprintf(out, " # %7.2f%% %s%s", metric->value, metric->unit, label);
    return fprintf(out, " # %8.3f %s%s", metric->value, metric->unit, label);
}

static void print_columns(FILE *out, const struct counts *counts, const struct line *line)
{
    bool has_spread = line->series->count && counts_repeats(counts) > 1;

    if (line->row->label)
        fprintf(out, counts->scope == SCOPE_CPU ? "%-7s" : "%22s", line->row->label);
    fprintf(out, "%18s %-*s ", value_of(counts, line, true).text,
            (int)strlen(counts->list->has_energy ? "Joules" : "msec"), unit_of(line));

    int width = fprintf(out, "%s%s", line->event->name, line->is_modelled ? MODELLED : "");
    if (line->metric.unit || has_spread)
        fprintf(out, "%*s", MAX(NAME_WIDTH - width, 0), "");
    width = print_metric(out, line);
    if (has_spread)
        fprintf(out, "%*s ( +- %5.2f%% )", MAX(METRIC_WIDTH - width, 0), "",
                relative_spread(line->series));
    fputc('\n', out);
}

static bool shows_modelled_count(const struct counts *counts, const struct line *line)
{
    return line->series->count && counts->was_switched_on && is_modelled(counts, line->event);
}

/* In columns, each line begins with `margin`. */
static void print_lines(FILE *out, const struct counts *counts, const char *separator,
                        const char *margin)
{
    for_each_event(event, counts->list) {
        for (size_t i = 0; i < counts->rows.count; i++) {
            const struct count_row *row = &counts->rows.items[i];
            struct line line = line_of(counts, row, event);

            line.is_modelled = shows_modelled_count(counts, &line);
            line.metric = metric_of(counts, &line);
            if (separator) {
                print_fields(out, counts, &line, separator);
            } else {
                fputs(margin, out);
                print_columns(out, counts, &line);
            }
        }
    }
}

static struct line line_of_region(const struct counts *counts, const struct count_row *region,
                                  const struct event *event)
{
    struct line line = line_of(counts, region, event);
    bool is_time = event->column == TALLY_TIME;

    line.is_modelled = shows_modelled_count(counts, &line);
    if (region->calls.mean > 0 && !counts_value(counts, region, event).absence)
        line.metric = (struct metric){.value = line.series->mean / region->calls.mean,
                                      .unit = is_time ? "ns per call" : "per call"};
    return line;
}

/* The calls stand as one more event. */
static void print_region_fields(FILE *out, const struct counts *counts, const char *gap)
{
    for (size_t i = 0; i < counts->regions.count; i++) {
        const struct count_row *region = &counts->regions.items[i];

        print_first_fields(out, counts, region, gap);
        fprintf(out, "%" PRIu64 "%s%scalls%s", rounded(region->calls.mean), gap, gap, gap);
        if (counts_repeats(counts) > 1)
            fprintf(out, "%.2f%%%s", relative_spread(&region->calls), gap);
        fprintf(out, "%" PRIu64 "%s100.00%s%s\n", rounded(region->columns[TALLY_TIME].mean), gap,
                gap, gap);
        for_each_event(event, counts->list) {
            struct line line = line_of_region(counts, region, event);

            print_fields(out, counts, &line, gap);
        }
    }
}

static void print_region_columns(FILE *out, const struct counts *counts, const struct line *line)
{
    u64 hundredths = rounded(100 * line->metric.value);

    fprintf(out, "%18s %14s ", value_of(counts, line, true).text,
            grouped(rounded(line->row->calls.mean)).text);
    if (line->metric.unit)
        fprintf(out, "%18s.%02" PRIu64, grouped(hundredths / 100).text, hundredths % 100);
    else
        fprintf(out, "%21s", "");
    fprintf(out, "  %s", line->row->label);
    if (line->series->count && counts_repeats(counts) > 1)
        fprintf(out, "  ( +- %.2f%% )", relative_spread(line->series));
    fputc('\n', out);
}

static void print_regions(FILE *out, const struct counts *counts)
{
    for_each_event(event, counts->list) {
        bool is_time = event->column == TALLY_TIME;

        fprintf(out, " Regions, %s%s:\n%18s %14s %21s\n", event->name,
                is_modelled(counts, event) ? MODELLED : "", is_time ? "msec" : "count", "calls",
                is_time ? "ns per call" : "per call");
        for (size_t i = 0; i < counts->regions.count; i++) {
            struct line line = line_of_region(counts, &counts->regions.items[i], event);

            print_region_columns(out, counts, &line);
        }
        fputc('\n', out);
    }
}

/* Lines like an event's, with a share in place of the metric and no count, since none was taken. */
static void print_topdown_fields(FILE *out, const struct counts *counts,
                                 const struct count_row *row, const struct topdown_set *set,
                                 const double *tally, const char *gap)
{
    struct topdown_shares shares = topdown_shares_in(set, tally);

    for (enum slot_use use = USE_RETIRING; use < USE_COUNT; use++) {
        if (isnan(shares.of[use]))
            continue;

        char *name = topdown_event_name(set, use);

        print_first_fields(out, counts, row, gap);
        fprintf(out, "%s%s", gap, gap);
        text_print_field(out, name, gap);
        fprintf(out, "%s%s%" PRIu64 "%s100.00%s%.3f%sof all slots", gap,
                counts_repeats(counts) > 1 ? gap : "", rounded(row->columns[TALLY_TIME].mean), gap,
                gap, 100 * shares.of[use], gap);
        fprintf(out, "%s%s\n", counts->is_emulated ? gap : "",
                counts->is_emulated ? "modelled" : "");
        free(name);
    }
}

void counts_tally(const struct count_row *row, double tally[TALLY_COLUMNS])
{
    for (size_t column = 0; column < TALLY_COLUMNS; column++)
        tally[column] = row->columns[column].count ? row->columns[column].mean : NAN;
}

static void print_topdown(FILE *out, const struct counts *counts, const char *separator)
{
    for (size_t i = 0; counts->passes->setup.topdown_level && i < counts->rows.count; i++) {
        const struct count_row *row = &counts->rows.items[i];
        double tally[TALLY_COLUMNS];

        counts_tally(row, tally);
        for (size_t kind = 0; separator && kind < CORE_KIND_COUNT; kind++)
            print_topdown_fields(out, counts, row, &counts->topdown.sets[kind], tally, separator);
        if (!separator)
            topdown_print(out, &counts->topdown, tally, row->label);
    }
}

static void print_elapsed(FILE *out, const struct counts *counts)
{
    const struct series *elapsed = &counts->elapsed;
    double seconds = elapsed->mean / NS_PER_SECOND;

    if (counts_repeats(counts) > 1)
        fprintf(out, "\n%18.6f +- %.6f seconds time elapsed  ( +- %5.2f%% )\n\n", seconds,
                series_spread(elapsed) / NS_PER_SECOND, relative_spread(elapsed));
    else
        fprintf(out, "\n%18.9f seconds time elapsed\n\n", seconds);
}

u64 series_total(const struct series *series)
{
    return rounded(series->mean * (double)series->count);
}

static char *disturbance_of(const struct counts *counts)
{
    u64 interrupts = series_total(&counts->interrupts), smis = series_total(&counts->smis);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    if (!out)
        fail("out of memory");
    fprintf(out, "%s interrupt%s", grouped(interrupts).text, plural(interrupts));
    if (counts->smis.count)
        fprintf(out, " and %s SMI%s", grouped(smis).text, plural(smis));
    if (counts->elapsed.count > 1)
        fprintf(out, " in %" PRIu64 " runs", counts->elapsed.count);
    if (counts->effective_mhz.count)
        fprintf(out, ", at %.3f GHz%s", counts->effective_mhz.mean / 1000,
                counts->is_emulated ? MODELLED : "");
    if (counts->microcode)
        fprintf(out, ", microcode 0x%" PRIx64, counts->microcode);
    fclose(out);
    return text;
}

static void print_table(FILE *out, const struct counts *counts, const char *disturbance)
{
    fprintf(out, "\n Performance counter stats for '%s'", counts->command);
    if (counts_repeats(counts) > 1)
        fprintf(out, " (%zu runs)", counts_repeats(counts));
    fputs(":\n\n", out);
    print_lines(out, counts, NULL, "");
    print_elapsed(out, counts);
    if (counts->regions.count)
        print_regions(out, counts);
    print_topdown(out, counts, NULL);
    fprintf(out, " Disturbance: %s\n", disturbance);
    if (counts->passes->count > 1)
        fprintf(out, " The events took %zu passes, each a run of its own; nothing is scaled.\n",
                counts->passes->count);
    if (counts->is_emulated)
        fprintf(out,
                " The PMU is virtual (%s): times are the emulator's, and what is marked is "
                "modelled.\n",
                counts->machine);
    fputc('\n', out);
}

void counts_print(FILE *out, const struct counts *counts, const char *separator)
{
    char *disturbance = disturbance_of(counts);

    if (separator) {
        log_note("disturbance: %s", disturbance);
        print_lines(out, counts, separator, "");
        print_region_fields(out, counts, separator);
        print_topdown(out, counts, separator);
    } else {
        print_table(out, counts, disturbance);
    }
    free(disturbance);
}

void counts_print_interval(FILE *out, const struct counts *counts, const char *separator,
                           bool with_heading)
{
    static const char *const label_headings[] = {
        [SCOPE_WHOLE] = "",
        [SCOPE_CPU] = "CPU    ",
        [SCOPE_THREAD] = "              comm-tid",
        [SCOPE_PROCESS] = "              comm-pid",
    };
    char *margin = xprintf("%s ", counts->stamp);

    if (with_heading && !separator)
        fprintf(out, "#%15s %s%18s unit events\n", "time", label_headings[counts->scope], "counts");
    print_lines(out, counts, separator, margin);
    free(margin);
}
