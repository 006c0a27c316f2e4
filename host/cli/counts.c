#include "host/cli/counts.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "host/report/limits.h"
#include "host/report/phrases.h"
#include "host/util/sort.h"

/* Welford's method, which keeps equal counts exact. */
static void series_add(struct series *series, u64 value)
{
    double distance = (double)value - series->mean;

    series->mean += distance / (double)++series->count;
    series->squares += distance * ((double)value - series->mean);
}

double series_spread(const struct series *series)
{
    double count = (double)series->count;

    return count > 1 ? sqrt(series->squares / (count - 1) / count) : 0;
}

static struct count_row *row_with_id(struct counts *counts, u64 id)
{
    union map_value *place = map_slot(&counts->row_places, id, 0);

    if (!place->number) {
        array_push(&counts->rows)->id = id;
        place->number = counts->rows.count;
    }
    return &counts->rows.items[place->number - 1];
}

static u64 row_id(const struct counts *counts, const struct trace *trace, u64 tally_id)
{
    if (counts->scope == SCOPE_PROCESS)
        return trace_process_of(trace, tally_id);
    return counts->scope == SCOPE_WHOLE ? 0 : tally_id;
}

static void begin_row(struct count_row *row)
{
    memset(row->this_run, 0, sizeof(row->this_run));
    row->calls_in_this_run = 0;
    row->in_this_run = false;
}

void counts_begin_run(struct counts *counts)
{
    for (size_t i = 0; i < counts->rows.count; i++)
        begin_row(&counts->rows.items[i]);
    for (size_t i = 0; i < counts->regions.count; i++)
        begin_row(&counts->regions.items[i]);
    begin_row(&counts->whole);
    counts->began = counts->ended = 0;
}

void count_row_add(struct count_row *row, struct bytes columns)
{
    struct reader in = reader_over(columns);

    row->in_this_run = true;
    for (size_t i = 0; i < TALLY_COLUMNS && in.next < in.end; i++)
        row->this_run[i] += get_number(&in);
}

void counts_take_frame(struct counts *counts, const struct trace *trace, const struct frame *frame)
{
    struct tally_message tally;

    topdown_take_frame(&counts->topdown, frame);
    if (!message_decode(&tally_layout, frame, &tally))
        return;
    if (tally.began && (!counts->began || tally.began < counts->began))
        counts->began = tally.began;
    counts->ended = MAX(counts->ended, tally.ended);
    if (!tally.is_thread)
        count_row_add(&counts->whole, tally.columns);
    if (tally.is_thread == (counts->scope >= SCOPE_THREAD))
        count_row_add(row_with_id(counts, row_id(counts, trace, tally.id)), tally.columns);
}

static void label_row(const struct counts *counts, struct count_row *row, const struct trace *trace)
{
    if (counts->scope == SCOPE_CPU)
        row->label = xprintf("CPU%" PRIu64, row->id);
    else if (counts->scope == SCOPE_THREAD)
        row->label = xprintf("%s-%" PRIu64, trace_thread_name(trace, row->id, UINT64_MAX), row->id);
    else if (counts->scope == SCOPE_PROCESS)
        row->label = xprintf("%s-%" PRIu64, trace_process_name(trace, row->id), row->id);
}

static void end_row(const struct counts *counts, struct count_row *row, const struct trace *trace)
{
    const struct passes *passes = counts->passes;

    row->this_run[TALLY_TIME] = trace_ticks_to_ns(trace, row->this_run[TALLY_TIME]);
    for (size_t i = 0; i < TALLY_COLUMNS; i++) {
        if (i < TALLY_FIRST_REQUEST ||
            passes->of_request[i - TALLY_FIRST_REQUEST] == passes->setup.pass)
            series_add(&row->columns[i], row->this_run[i]);
    }
    begin_row(row);
}

static void take_statistics(struct counts *counts, const struct trace *trace)
{
    for (size_t i = 0; i < trace->notes.count; i++) {
        const struct trace_note *note = &trace->notes.items[i];

        if (note->kind != NOTE_STATISTIC)
            continue;
        if (!strcmp(note->text, "smis"))
            series_add(&counts->smis, note->value);
        else if (!strcmp(note->text, "effective_mhz"))
            series_add(&counts->effective_mhz, note->value);
        else if (!strcmp(note->text, "microcode"))
            counts->microcode = note->value;
        for (size_t domain = 0; domain < ENERGY_DOMAIN_COUNT; domain++) {
            if (!strcmp(note->text, energy_names[domain].key))
                series_add(&counts->microjoules[domain], note->value);
        }
    }
}

static void describe(struct counts *counts, struct trace *trace)
{
    counts->command = xstrdup(trace_command(trace));
    counts->machine = xstrdup(trace->machine);
    counts->processor = xstrdup(phrase_for_processor(trace));
    counts->cpu_count = trace->run.cpu_count;
    counts->pmu = trace->pmu;
    counts->is_emulated = counts->topdown.is_modelled = trace->pmu == PMU_EMULATED;
    for_each_event(event, counts->list) {
        u64 generic = event->request.generic;

        if (event_needs_counter(event) &&
            event_name_is_modelled(trace, generic ? generic_names[generic].name : event->name))
            counts->modelled |= BIT(event->column - TALLY_FIRST_REQUEST);
    }
}

static int by_id(const void *first, const void *second)
{
    return order_of(((const struct count_row *)first)->id, ((const struct count_row *)second)->id);
}

static void sort_rows(struct counts *counts)
{
    array_sort(&counts->rows, by_id);
    for (size_t i = 0; i < counts->rows.count; i++)
        map_slot(&counts->row_places, counts->rows.items[i].id, 0)->number = i + 1;
}

void counts_end_stretch(struct counts *counts, struct trace *trace)
{
    u64 interrupts = 0;

    if (!counts->command)
        describe(counts, trace);
    for (size_t i = 0; i < counts->rows.count; i++) {
        struct count_row *row = &counts->rows.items[i];

        interrupts += row->this_run[TALLY_INTERRUPTS];
        if (!row->in_this_run)
            continue;
        if (!row->label)
            label_row(counts, row, trace);
        end_row(counts, row, trace);
    }
    end_row(counts, &counts->whole, trace);
    sort_rows(counts);
    series_add(&counts->interrupts, interrupts);
    series_add(&counts->elapsed, trace_ticks_to_ns(trace, counts->ended - counts->began));
    counts->was_switched_on |= counts->began != 0;
    counts->began = counts->ended = 0;
}

bool counts_end_run(struct counts *counts, struct trace *trace)
{
    const char *flaw = phrase_for_flaw(trace);

    if (flaw && !counts->flaw)
        counts->flaw = xstrdup(flaw);
    if (!trace->has_end || !trace->has_exit || trace_was_refused(trace))
        return false;
    counts_end_stretch(counts, trace);
    for (size_t i = 0; i < counts->regions.count; i++) {
        struct count_row *region = &counts->regions.items[i];

        series_add(&region->calls, region->calls_in_this_run);
        end_row(counts, region, trace);
    }
    take_statistics(counts, trace);
    return true;
}

void counts_free(struct counts *counts)
{
    for (size_t i = 0; i < counts->rows.count; i++)
        free(counts->rows.items[i].label);
    for (size_t i = 0; i < counts->regions.count; i++)
        free(counts->regions.items[i].label);
    free(counts->rows.items);
    free(counts->regions.items);
    free(counts->row_places.entries);
    free(counts->command);
    free(counts->machine);
    free(counts->processor);
    free(counts->flaw);
}
