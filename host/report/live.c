#include "host/report/live.h"

#include <stdlib.h>

#include "host/trace/accounts.h"
#include "host/util/function_name.h"
#include "host/util/text.h"

#define CALLERS_SHOWN       3
#define NUMBERS_WIDTH       28 /* of the three columns before the function's */
#define FILE_WIDTH          20
#define LEAST_COLUMNS       (NUMBERS_WIDTH + FILE_WIDTH + 12)
#define LEAST_COMMAND_WIDTH 12
#define HEADING_ROWS        4
#define PROGRAM_ROWS        2
#define SMALLEST_SHARE      0.0005

enum span {
    RECENT,
    WHOLE,
    SPAN_COUNT,
};

struct tally {
    const struct function *function;
    double self[SPAN_COUNT], total[SPAN_COUNT];
    u64 last_sample; /* that counted towards its total: a recursive function counts once */
};

struct program_tally {
    const char *name;
    double weight[SPAN_COUNT];
};

struct cpu_place {
    bool is_fresh;
    u32 thread;
    const struct function *functions[1 + CALLERS_SHOWN];
};

struct live_view {
    struct trace *trace;
    const struct filter *filter;
    const struct trace_event *event; /* the first that was sampled */
    u64 sample_count;
    double weight[SPAN_COUNT];
    ARRAY(struct tally) tallies; /* by function id */
    ARRAY(struct program_tally) programs;
    struct map program_indexes; /* by name */
    struct cpu_place cpus[MAX_CPUS];
};

static struct tally *tally_of(struct live_view *view, const struct function *function)
{
    while (view->tallies.count <= function->id)
        (void)array_push(&view->tallies);
    view->tallies.items[function->id].function = function;
    return &view->tallies.items[function->id];
}

static void count_frame(struct live_view *view, const struct function *function, bool is_leaf)
{
    struct tally *tally = tally_of(view, function);

    if (tally->last_sample == view->sample_count)
        return;
    tally->last_sample = view->sample_count;
    for (enum span span = 0; span < SPAN_COUNT; span++) {
        tally->self[span] += is_leaf;
        tally->total[span]++;
    }
}

static void count_program(struct live_view *view, const char *name)
{
    union map_value *index = map_slot_of_bytes(&view->program_indexes, bytes_of_text(name));

    if (!index->number) {
        array_push(&view->programs)->name = name;
        index->number = view->programs.count;
    }
    for (enum span span = 0; span < SPAN_COUNT; span++)
        view->programs.items[index->number - 1].weight[span]++;
}

static void take_sample(void *context, const struct trace_sample *sample)
{
    struct live_view *view = context;
    const struct trace_event *event = &view->trace->events[sample->event];
    struct cpu_place place = {.is_fresh = true, .thread = sample->thread};

    if (!view->event && event_is_profile(event) && event->kind != EVENT_OFF_CPU)
        view->event = event;
    if (event != view->event || sample->cpu >= MAX_CPUS ||
        !filter_accepts(view->filter, view->trace, sample))
        return;
    count_program(view, trace_program_name(view->trace, sample->thread, sample->time));
    view->sample_count++;
    view->weight[RECENT]++;
    view->weight[WHOLE]++;
    for (size_t i = 0; i < sample->stack.depth; i++) {
        const struct function *function = place_function(sample->stack.places[i]);

        count_frame(view, function, i == 0);
        if (i < ARRAY_SIZE(place.functions))
            place.functions[i] = function;
    }
    view->cpus[sample->cpu] = place;
}

struct live_view *live_view_new(struct trace *trace, const struct filter *filter)
{
    struct live_view *view = xcalloc(1, sizeof(*view));

    view->trace = trace;
    view->filter = filter;
    trace->on_sample = take_sample;
    trace->on_sample_context = view;
    return view;
}

void live_view_free(struct live_view *view)
{
    view->trace->on_sample = NULL;
    free(view->tallies.items);
    free(view->programs.items);
    free(view->program_indexes.entries);
    free(view);
}

/* Frees `text`. The last column stays empty, since terminals differ on what filling it does. */
static void print_line(FILE *out, char *text, size_t columns)
{
    text_print_fitted(out, text, columns - 1);
    fputc('\n', out);
    free(text);
}

/* Keeps one of the two texts and frees the other. */
static bool grow_to_fit(char **text, char *longer, size_t columns)
{
    bool fits = text_width(longer) < columns;

    free(fits ? *text : longer);
    if (fits)
        *text = longer;
    return fits;
}

static void print_heading(const struct live_view *view, FILE *out, size_t columns)
{
    struct trace *trace = view->trace;
    u64 lost = view->event ? view->event->totals.lost : 0;
    char *counts =
        xprintf("%.1f s, %s sample%s of %s, %s lost",
                (double)trace_ns(trace, trace->last_time) / NS_PER_SECOND,
                grouped(view->sample_count).text, plural(view->sample_count),
                view->event ? event_label(trace, view->event) : "anything", grouped(lost).text);
    size_t room = columns - 1 - text_print_fitted(out, counts, columns - 1);

    if (room > LEAST_COMMAND_WIDTH) {
        fputs(": ", out);
        text_print_fitted(out, trace_command(trace), room - strlen(": "));
    }
    fputs("\n\n", out);
    free(counts);
}

static int compare_programs(const void *first, const void *second, void *context)
{
    const struct program_tally *a = first, *b = second;
    enum span span = *(enum span *)context;

    return (a->weight[span] < b->weight[span]) - (a->weight[span] > b->weight[span]);
}

/* Returns how many rows they took. */
static size_t print_programs(const struct live_view *view, FILE *out, enum span span,
                             size_t columns)
{
    size_t count = view->trace->processes.count;
    ARRAY(struct program_tally) shown = {0};

    if (count < 2)
        return 0;
    for (size_t i = 0; i < view->programs.count; i++) {
        if (view->programs.items[i].weight[span] > SMALLEST_SHARE * view->weight[span])
            *array_push(&shown) = view->programs.items[i];
    }
    if (shown.count)
        qsort_r(shown.items, shown.count, sizeof(*shown.items), compare_programs, &span);

    char *text = xprintf("%s processes so far", grouped(count).text);
    for (size_t i = 0; i < shown.count; i++) {
        char *longer = xprintf("%s%s %s %.1f%%", text, i ? "," : ":", shown.items[i].name,
                               100 * shown.items[i].weight[span] / view->weight[span]);

        if (!grow_to_fit(&text, longer, columns))
            break;
    }
    print_line(out, text, columns);
    fputc('\n', out);
    free(shown.items);
    return PROGRAM_ROWS;
}

static void print_cpu(const struct live_view *view, FILE *out, size_t cpu, size_t columns)
{
    const struct cpu_place *place = &view->cpus[cpu];

    if (!place->is_fresh) {
        fprintf(out, "CPU %-3zu no sample\n", cpu);
        return;
    }
    char *text = xprintf("CPU %-3zu %s/%u ", cpu,
                         trace_thread_name(view->trace, place->thread, UINT64_MAX), place->thread);

    for (size_t i = 0; i < ARRAY_SIZE(place->functions) && place->functions[i]; i++) {
        char *longer = xprintf("%s %s%s", text, i ? "< " : "",
                               name_shortened(&view->trace->pool, place->functions[i]->name));

        if (!grow_to_fit(&text, longer, i ? columns : SIZE_MAX))
            break;
    }
    print_line(out, text, columns);
}

/* Returns how many rows they took. */
static size_t print_cpus(const struct live_view *view, FILE *out, struct live_layout layout)
{
    size_t rows = 0;

    for (size_t cpu = 0; cpu < MAX_CPUS && rows < layout.rows / 2; cpu++) {
        if (view->trace->cpus[cpu]) {
            print_cpu(view, out, cpu, layout.columns);
            rows++;
        }
    }
    fputc('\n', out);
    return rows;
}

static int compare_heat(const void *first, const void *second, void *context)
{
    const struct tally *a = first, *b = second;
    enum span span = *(enum span *)context;

    if (a->self[span] != b->self[span])
        return a->self[span] < b->self[span] ? 1 : -1;
    return (a->total[span] < b->total[span]) - (a->total[span] > b->total[span]);
}

static void print_function(const struct live_view *view, FILE *out, const struct tally *tally,
                           enum span span, size_t name_width)
{
    fprintf(out, "%6.1f%% %6.1f%% %10s  ", 100 * tally->self[span] / view->weight[span],
            100 * tally->total[span] / view->weight[span], grouped((u64)tally->self[WHOLE]).text);
    size_t used = text_print_fitted(out, name_shortened(&view->trace->pool, tally->function->name),
                                    name_width - 1);

    fprintf(out, "%*s", (int)(name_width - used), "");
    text_print_fitted(out, tally->function->object->name, FILE_WIDTH - 1);
    fputc('\n', out);
}

static void print_functions(const struct live_view *view, FILE *out, enum span span,
                            struct live_layout layout)
{
    size_t name_width = layout.columns - NUMBERS_WIDTH - FILE_WIDTH;
    ARRAY(struct tally) shown = {0};

    for (size_t i = 0; i < view->tallies.count; i++) {
        if (view->tallies.items[i].total[span] > SMALLEST_SHARE * view->weight[span])
            *array_push(&shown) = view->tallies.items[i];
    }
    if (shown.count)
        qsort_r(shown.items, shown.count, sizeof(*shown.items), compare_heat, &span);
    fprintf(out, "%7s %7s %10s  %-*s%s\n", "Self", "Total", "Samples", (int)name_width, "Function",
            "File");
    for (size_t i = 0; i < shown.count && HEADING_ROWS + i < layout.rows; i++)
        print_function(view, out, &shown.items[i], span, name_width);
    free(shown.items);
}

static void age(struct live_view *view)
{
    view->weight[RECENT] /= 2;
    for (size_t i = 0; i < view->tallies.count; i++) {
        view->tallies.items[i].self[RECENT] /= 2;
        view->tallies.items[i].total[RECENT] /= 2;
    }
    for (size_t i = 0; i < view->programs.count; i++)
        view->programs.items[i].weight[RECENT] /= 2;
    for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
        view->cpus[cpu].is_fresh = false;
}

void live_view_print_recent(struct live_view *view, FILE *out, struct live_layout layout)
{
    layout.columns = MAX(layout.columns, LEAST_COLUMNS);
    print_heading(view, out, layout.columns);
    if (layout.rows > HEADING_ROWS + PROGRAM_ROWS)
        layout.rows -= print_programs(view, out, RECENT, layout.columns);
    layout.rows -= print_cpus(view, out, layout);
    print_functions(view, out, RECENT, layout);
    age(view);
}

void live_view_print_whole(struct live_view *view, FILE *out, struct live_layout layout)
{
    layout.columns = MAX(layout.columns, LEAST_COLUMNS);
    print_heading(view, out, layout.columns);
    print_programs(view, out, WHOLE, layout.columns);
    print_functions(view, out, WHOLE, layout);
}
