/* The keys are described in docs/reports.md. */
#include "host/report/annotate/annotate.h"
#include "host/report/info.h"
#include "host/trace/precise.h"
#include "host/util/text.h"

struct entry {
    u64 address;
    const struct listed_instruction *instruction;
    size_t function;
};

static void put_function(struct json *json, struct listing *listing)
{
    const struct subject *subject = listing->subject;
    sentences notes = listing_notes(listing);

    json_begin_object(json, NULL);
    json_text(json, "name", subject->function->name);
    json_text(json, "file", subject->function->object->path);
    json_bool(json, "only_inlined", subject->inlined);
    json_number(json, "count", subject->cost.count);
    json_real(json, "percent", percent(subject->cost.weight, listing->figures->total.weight));
    json_begin_object(json, "sources");
    for (size_t i = 0; i < listing->files.count; i++)
        json_text(json, listing->files.items[i]->name,
                  source_state_key(listing->files.items[i]->state));
    json_end_object(json);
    json_begin_array(json, "notes");
    for (size_t i = 0; i < notes.count; i++)
        json_text(json, NULL, notes.items[i]);
    json_end_array(json);
    json_end_object(json);
    free(notes.items);
}

static void put_position(struct json *json, const struct listed_line *line)
{
    bool is_known = line && line->file;

    json_text(json, "file", is_known ? line->file->name : NULL);
    if (is_known)
        json_number(json, "line", line->number);
    else
        json_text(json, "line", NULL);
}

static void put_lines(struct json *json, const struct listing *listing,
                      const struct listed_line *line)
{
    put_position(json, line);
    json_text(json, "source",
              line && line->file ? source_text_line(listing->texts, line->file, line->number)
                                 : NULL);
    if (!line || !line->caller)
        return;
    json_begin_array(json, "inlined");
    for (; line->caller; line = line->caller) {
        json_begin_object(json, NULL);
        json_text(json, "name", line->inlined);
        put_position(json, line->caller);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_loads(struct json *json, const struct loads *loads)
{
    json_number(json, "loads", loads->count);
    json_number(json, "misses", loads->misses);
    json_number(json, "latency", loads->latency);
    json_begin_object(json, "data_sources");
    for (size_t i = 0; i < DATA_SOURCE_COUNT; i++) {
        if (loads->by_source[i])
            json_number(json, data_source_names[i].key, loads->by_source[i]);
    }
    json_end_object(json);
}

static void put_branch(struct json *json, const struct branch_figures *records,
                       const struct branch_figure *branch)
{
    json_begin_object(json, "branch");
    json_number(json, "reached", branch->reached);
    json_number(json, "taken", branch->taken);
    json_number(json, "recorded", branch->recorded);
    if (records->has_mispredictions)
        json_number(json, "mispredicted", branch->mispredicted);
    if (branch->timed)
        json_real(json, "cycles", mean_cycles(branch->cycles, branch->timed));
    json_end_object(json);
}

static void put_instruction(struct json *json, const struct listing *listing,
                            const struct entry *entry)
{
    const struct listed_instruction *instruction = entry->instruction;

    json_begin_object(json, NULL);
    json_number(json, "address", instruction->address);
    json_number(json, "function", entry->function);
    json_text(json, "text", instruction->text);
    if (instruction->text)
        json_number(json, "size", instruction->decoded.size);
    json_number(json, "count", instruction->cost.count);
    json_real(json, "percent", percent(instruction->cost.weight, listing->subject->cost.weight));
    if (has_taken_share(listing, instruction))
        json_number(json, "taken", instruction->taken);
    if (instruction->branch)
        put_branch(json, &listing->figures->records, instruction->branch);
    if (instruction->decoded.target)
        json_number(json, "target", instruction->decoded.target);
    if (instruction->refers_to)
        json_text(json, "refers_to", instruction->refers_to);
    put_lines(json, listing, instruction->line);
    if (instruction->loads)
        put_loads(json, instruction->loads);
    json_end_object(json);
}

static int compare_entries(const void *first, const void *second)
{
    const struct entry *one = first, *other = second;

    return order_of(one->address, other->address) ?: order_of(one->function, other->function);
}

static void put_instructions(struct json *json, const struct listing *listings, size_t count)
{
    ARRAY(struct entry) entries = {0};

    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < listings[i].instructions.count; j++) {
            const struct listed_instruction *instruction = &listings[i].instructions.items[j];

            *array_push(&entries) = (struct entry){instruction->address, instruction, i};
        }
    }
    array_sort(&entries, compare_entries);
    json_begin_array(json, "instructions");
    for (size_t i = 0; i < entries.count; i++)
        put_instruction(json, &listings[entries.items[i].function], &entries.items[i]);
    json_end_array(json);
    free(entries.items);
}

static void put_event(struct json *json, const struct figures *figures)
{
    const struct source *source = figures->source;

    json_text(json, "command", trace_command(figures->trace));
    json_bool(json, "complete", trace_is_complete(figures->trace));
    json_text(json, "event", source->name);
    json_text(json, "unit", source->unit);
    json_bool(json, "modelled",
              source->is_modelled || loads_are_modelled(figures) ||
                  (figures->records.are_present && figures->trace->pmu == PMU_EMULATED));
    json_number(json, "selected", figures->total.count);
    if (source->event) {
        struct account account = event_account(source->event);

        account_to_json(json, &account);
        caveats_to_json(json, figures->trace, source->event);
    } else {
        json_number(json, "gaps", figures->gaps);
    }
}

void annotation_print_json(FILE *out, struct annotation *annotation)
{
    struct listing *listings = xcalloc(annotation->shown + 1, sizeof(*listings));
    struct json json = {.out = out};

    json_begin_object(&json, NULL);
    put_event(&json, &annotation->figures);
    json_begin_array(&json, "functions");
    for (size_t i = 0; i < annotation->shown; i++) {
        listings[i] = (struct listing){.figures = &annotation->figures,
                                       .subject = &annotation->subjects.items[i],
                                       .texts = &annotation->texts};
        listing_make(&listings[i]);
        put_function(&json, &listings[i]);
    }
    json_end_array(&json);
    put_instructions(&json, listings, annotation->shown);
    json_end_object(&json);
    for (size_t i = 0; i < annotation->shown; i++)
        listing_release(&listings[i]);
    free(listings);
}
