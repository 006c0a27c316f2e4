#include "host/export/html_code.h"

#include <inttypes.h>

#include "host/report/annotate/arrows.h"
#include "host/report/annotate/line_sums.h"
#include "host/util/function_name.h"
#include "host/util/text.h"

#define MOST_INSTRUCTIONS 50000 /* a few megabytes, for each event */
#define LEAST_PERCENT     0.05  /* of a function outside the programs themselves */

/* Those of C++ are long and repeat, so each is written once. */
struct names {
    ARRAY(const char *) all;
    struct map numbers;
    struct pool pool;
};

static void put_name(struct json *json, struct names *names, const char *name)
{
    const char *kept = pool_string(&names->pool, bytes_of_text(name));
    union map_value *slot = map_slot(&names->numbers, (uintptr_t)kept, 0);

    if (!slot->number) {
        *array_push(&names->all) = kept;
        slot->number = names->all.count;
    }
    json_number(json, NULL, slot->number - 1);
}

static void put_and_release_names(struct json *json, struct names *names)
{
    json_begin_array(json, "codeNames");
    for (size_t i = 0; i < names->all.count; i++) {
        json_begin_array(json, NULL);
        json_text(json, NULL, names->all.items[i]);
        json_text(json, NULL, name_shortened(&names->pool, names->all.items[i]));
        json_end_array(json);
    }
    json_end_array(json);
    free(names->all.items);
    free(names->numbers.entries);
    pool_release(&names->pool);
}

static void put_position(struct json *json, const struct listing *listing,
                         const struct source_text *file, u32 number)
{
    json_text(json, NULL, file ? basename(file->name) : "??");
    json_number(json, NULL, number);
    json_text(json, NULL, file ? source_text_line(listing->texts, file, number) : NULL);
}

static void put_figures(struct json *json, struct listing *listing, struct cost cost,
                        const struct loads *loads)
{
    json_number(json, NULL, cost.count);
    json_number(json, NULL, cost.weight);
    if (!loads || !loads->count)
        return;
    json_number(json, NULL, loads->count);
    json_number(json, NULL, loads->misses);
    json_number(json, NULL, loads->latency);
    json_text(json, NULL, phrase_for_data_sources(&listing->pool, loads));
}

static void put_lines(struct json *json, struct names *names, const struct listing *listing)
{
    json_begin_array(json, "lines");
    for (size_t i = 0; i < listing->lines.count; i++) {
        const struct listed_line *line = listing->lines.items[i];

        json_begin_array(json, NULL);
        json_number(json, NULL, line->caller ? line->caller->id + 1 : 0);
        put_name(json, names, line->inlined);
        put_position(json, listing, line->file, line->number);
        json_end_array(json);
    }
    json_end_array(json);
}

static void put_instructions(struct json *json, struct names *names, struct listing *listing)
{
    json_begin_array(json, "instructions");
    for (size_t i = 0; i < listing->instructions.count; i++) {
        const struct listed_instruction *instruction = &listing->instructions.items[i];
        u64 count = instruction->cost.count;

        json_begin_array(json, NULL);
        json_text(json, NULL, pool_printf(&listing->pool, "%" PRIx64, instruction->address));
        json_text(json, NULL, instruction->text ?: "(no code)");
        put_name(json, names, instruction->refers_to ?: "");
        json_number(json, NULL, listing_target(listing, i) + 1);
        json_number(json, NULL, instruction->line ? instruction->line->id + 1 : 0);
        json_text(json, NULL,
                  has_taken_share(listing, instruction) && count
                      ? phrase_for_taken(&listing->pool, instruction->taken, count)
                      : "");
        put_figures(json, listing, instruction->cost, instruction->loads);
        json_end_array(json);
    }
    json_end_array(json);
}

static void put_arrows(struct json *json, const struct listing *listing)
{
    struct arrows arrows = arrows_between(listing, 0, listing->instructions.count);

    json_begin_array(json, "arrows");
    for (size_t i = 0; i < arrows.all.count; i++) {
        json_begin_array(json, NULL);
        json_number(json, NULL, arrows.all.items[i].from);
        json_number(json, NULL, arrows.all.items[i].to);
        json_number(json, NULL, arrows.all.items[i].lane);
        json_end_array(json);
    }
    json_end_array(json);
    free(arrows.all.items);
}

static void put_source_rows(struct json *json, struct listing *listing)
{
    line_sum_list rows = line_sums_in_context(listing, false);

    json_begin_array(json, "source");
    for (size_t i = 0; i < rows.count; i++) {
        const struct line_sum *row = &rows.items[i];

        json_begin_array(json, NULL);
        put_position(json, listing, row->file, row->number);
        json_number(json, NULL, row->total.weight);
        put_figures(json, listing, row->self, &row->loads);
        json_end_array(json);
    }
    json_end_array(json);
    free(rows.items);
}

static void put_listing(struct json *json, struct names *names, struct listing *listing)
{
    const struct subject *subject = listing->subject;
    sentences notes = listing_notes(listing);

    if (listing->loads.count && loads_are_modelled(listing->figures))
        *array_push(&notes) = "latencies and data sources are modelled, not measured";
    json_begin_object(json, NULL);
    json_text(json, "name", subject->function->name);
    json_text(json, "file", subject->function->object->name);
    json_bool(json, "isScript", subject_is_script(subject));
    json_number(json, "count", subject->cost.count);
    json_number(json, "weight", subject->cost.weight);
    json_begin_array(json, "notes");
    for (size_t i = 0; i < notes.count; i++)
        json_text(json, NULL, notes.items[i]);
    json_end_array(json);
    put_lines(json, names, listing);
    put_instructions(json, names, listing);
    put_arrows(json, listing);
    put_source_rows(json, listing);
    json_end_object(json);
    free(notes.items);
}

void html_put_code(struct json *json, const struct export *export, const struct source *source)
{
    struct figures figures = {.trace = export->trace,
                              .source = source,
                              .filter = &export->options->filter,
                              .is_quiet = true};
    struct source_texts texts = {.takes_none = export->hides_source};
    struct names names = {0};
    size_t instructions = 0;

    figures_gather(&figures);

    subject_list subjects = subjects_counted(&figures);
    json_begin_array(json, "code");
    for (size_t i = 0; i < subjects.count && instructions < MOST_INSTRUCTIONS; i++) {
        const struct subject *subject = &subjects.items[i];
        struct listing listing = {.figures = &figures, .subject = subject, .texts = &texts};

        if (!subject->function->object->times_run &&
            percent(subject->cost.weight, figures.total.weight) < LEAST_PERCENT)
            continue;
        listing_make(&listing);
        put_listing(json, &names, &listing);
        instructions += listing.instructions.count;
        listing_release(&listing);
    }
    json_end_array(json);
    put_and_release_names(json, &names);
    subjects_release(&subjects);
    source_texts_release(&texts);
    figures_release(&figures);
}
