#include "host/cli/counts.h"
#include "host/report/phrases.h"

static const char *unit_of(const struct event *event)
{
    if (event->is_energy)
        return "uJ";
    return event->column == TALLY_TIME ? "ns" : "";
}

static void put_event(struct json *json, const struct counts *counts, const struct count_row *row,
                      const struct event *event)
{
    struct count_value value = counts_value(counts, row, event);

    json_begin_object(json, NULL);
    json_text(json, "event", event->name);
    if (value.absence)
        json_text(json, "count", NULL);
    else
        json_number(json, "count", value.count);
    json_text(json, "unit", unit_of(event));
    json_bool(json, "modelled", value.is_modelled);
    json_text(json, "state", value.absence ?: "counted");
    if (!value.absence && value.series->count > 1)
        json_real(json, "standard_error", series_spread(value.series));
    if (!value.absence && row->calls.mean > 0)
        json_real(json, "per_call", value.series->mean / row->calls.mean);
    json_end_object(json);
}

static void put_row(struct json *json, const struct counts *counts, const struct count_row *row)
{
    double tally[TALLY_COLUMNS];

    json_begin_array(json, "events");
    for_each_event(event, counts->list)
        put_event(json, counts, row, event);
    json_end_array(json);
    counts_tally(row, tally);
    if (counts->passes->setup.topdown_level)
        topdown_put_json(json, &counts->topdown, tally);
}

static void put_regions(struct json *json, const struct counts *counts)
{
    json_begin_array(json, "regions");
    for (size_t i = 0; i < counts->regions.count; i++) {
        const struct count_row *region = &counts->regions.items[i];

        json_begin_object(json, NULL);
        json_text(json, "name", region->label);
        json_number(json, "calls", (u64)(region->calls.mean + 0.5));
        put_row(json, counts, region);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_parts(struct json *json, const struct counts *counts)
{
    json_begin_array(json, "parts");
    for (size_t i = 0; i < counts->rows.count; i++) {
        const struct count_row *row = &counts->rows.items[i];

        json_begin_object(json, NULL);
        json_text(json, "name", row->label);
        json_number(json, "id", row->id);
        put_row(json, counts, row);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_disturbance(struct json *json, const struct counts *counts)
{
    json_number(json, "interrupts", series_total(&counts->interrupts));
    if (counts->smis.count)
        json_number(json, "smis", series_total(&counts->smis));
    if (counts->effective_mhz.count)
        json_real(json, "effective_mhz", counts->effective_mhz.mean);
    if (counts->microcode)
        json_number(json, "microcode", counts->microcode);
}

void counts_print_json(FILE *out, const struct counts *counts, const char *settings, int status)
{
    struct json json = {.out = out, .compact = counts->stamp != NULL};

    json_begin_object(&json, NULL);
    json_text(&json, "command", counts->command);
    json_text(&json, "machine", counts->machine);
    json_text(&json, "processor", counts->processor);
    json_text(&json, "pmu", pmu_kind_names[counts->pmu]);
    json_number(&json, "cpus", counts->cpu_count);
    json_text(&json, "settings", settings);
    json_number(&json, "runs", counts_repeats(counts));
    json_number(&json, "passes", MAX(counts->passes->count, 1));
    json_number(&json, "exit_status", (u64)status);
    json_text(&json, "flaw", counts->flaw);
    json_number(&json, "duration_ns", (u64)counts->elapsed.mean);
    put_disturbance(&json, counts);
    put_row(&json, counts, &counts->whole);
    put_regions(&json, counts);
    if (counts->scope != SCOPE_WHOLE)
        put_parts(&json, counts);
    json_end_object(&json);
}

void counts_print_interval_json(FILE *out, const struct counts *counts, u64 time_ns,
                                u64 duration_ns)
{
    struct json json = {.out = out, .compact = true};

    json_begin_object(&json, NULL);
    json_number(&json, "time_ns", time_ns);
    json_number(&json, "duration_ns", duration_ns);
    put_row(&json, counts, &counts->whole);
    if (counts->scope != SCOPE_WHOLE)
        put_parts(&json, counts);
    json_end_object(&json);
}
