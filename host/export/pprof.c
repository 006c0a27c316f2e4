/* pprof's profile.proto, gzipped. Each sample is tagged with its thread and process. */
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "host/export/export.h"
#include "host/export/protobuf.h"
#include "host/report/caveats.h"
#include "host/report/info.h"
#include "host/util/append.h"
#include "host/util/output.h"
#include "host/util/text.h"

#define FLUSH_SIZE (64 * KIB)

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
};

enum {
    VALUE_TYPE = 1,
    VALUE_UNIT = 2
};
enum {
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUE = 2,
    SAMPLE_LABEL = 3
};
enum {
    LABEL_KEY = 1,
    LABEL_TEXT = 2
};
enum {
    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4
};
enum {
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2
};
enum {
    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4
};

enum {
    MAPPING_ID = 1,
    MAPPING_START = 2,
    MAPPING_LIMIT = 3,
    MAPPING_OFFSET = 4,
    MAPPING_PATH = 5,
    MAPPING_BUILD_ID = 6,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_FILES = 8,
    MAPPING_HAS_LINES = 9,
};

/* Fields may come in any order, so a string, function or mapping is written when first needed. */
struct pprof {
    const struct export *export;
    const struct profile *profile;
    bool counts_samples; /* besides their weight */
    gzFile file;
    struct buffer message, strings, functions, mappings;
    struct map string_numbers, function_ids, mapping_ids;
};

static void flush(struct pprof *pprof, struct buffer *buffer)
{
    if (buffer->size && !gzfwrite(buffer->data, buffer->size, 1, pprof->file))
        fail_to_write(pprof->export->path);
    buffer->size = 0;
}

static u64 string_number(struct pprof *pprof, const char *text)
{
    union map_value *slot = map_slot_of_bytes(&pprof->string_numbers, bytes_of_text(text));

    if (!slot->number) {
        slot->number = pprof->string_numbers.count;
        proto_text(&pprof->strings, PROFILE_STRING, text);
    }
    return slot->number - 1;
}

static void put_string(struct pprof *pprof, struct buffer *out, unsigned field, const char *text)
{
    proto_number(out, field, string_number(pprof, text));
}

static void put_value_type(struct pprof *pprof, unsigned field, const char *type, const char *unit)
{
    size_t begun = proto_begin(&pprof->message, field);

    put_string(pprof, &pprof->message, VALUE_TYPE, type);
    put_string(pprof, &pprof->message, VALUE_UNIT, unit);
    proto_end(&pprof->message, begun);
}

static void put_caveats(struct pprof *pprof, const struct trace_event *event)
{
    sentences caveats = {0};

    list_caveats(pprof->export->trace, event, &caveats);
    for (size_t i = 0; i < caveats.count; i++)
        put_string(pprof, &pprof->message, PROFILE_COMMENT, caveats.items[i]);
    free(caveats.items);
}

static void put_header(struct pprof *pprof, const struct source *source)
{
    struct trace *trace = pprof->export->trace;
    struct cost total = tree_total(&pprof->profile->tree);
    const char *type = source->weighs_time && !source->is_uneven
                           ? "cpu"
                           : pool_printf(&trace->pool, "%s%s", source->name,
                                         source->is_modelled ? "(modelled)" : "");
    const char *unit = source->weighs_time ? "nanoseconds" : "count";

    string_number(pprof, ""); /* the format wants it first */
    if (pprof->counts_samples)
        put_value_type(pprof, PROFILE_SAMPLE_TYPE, source->unit, "count");
    put_value_type(pprof, PROFILE_SAMPLE_TYPE, type, unit);
    put_value_type(pprof, PROFILE_PERIOD_TYPE, type, unit);
    proto_number(&pprof->message, PROFILE_PERIOD, total.weight / MAX(total.count, 1));
    proto_number(&pprof->message, PROFILE_TIME, trace_wall_time(trace));
    proto_number(&pprof->message, PROFILE_DURATION, run_duration_ns(trace));
    if (source->event) {
        struct account account = event_account(source->event);

        put_string(pprof, &pprof->message, PROFILE_COMMENT,
                   pool_printf(&trace->pool, "%s: %s", source->title,
                               phrase_for_account(trace, &account)));
        put_caveats(pprof, source->event);
    }
}

/* Addresses are the file's own, as if it were loaded where it was linked. */
static u64 mapping_id(struct pprof *pprof, struct object *object)
{
    union map_value *slot = map_slot(&pprof->mapping_ids, object->id, 0);

    if (slot->number)
        return slot->number;
    slot->number = pprof->mapping_ids.count;

    const struct object_tables *tables = object_tables(object);
    struct buffer *out = &pprof->mappings;
    size_t begun = proto_begin(out, PROFILE_MAPPING);
    const struct segment *text = first_code_segment(tables);
    char *build_id = text_of_hex(tables->build_id);

    proto_number(out, MAPPING_ID, slot->number);
    if (text) {
        proto_number(out, MAPPING_START, text->address);
        proto_number(out, MAPPING_LIMIT, text->address + text->memory_size);
        proto_number(out, MAPPING_OFFSET, text->offset);
    }
    put_string(pprof, out, MAPPING_PATH, object->path);
    put_string(pprof, out, MAPPING_BUILD_ID, build_id);
    /* These keep pprof from naming the code again, from files that may have changed. */
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_LINES; field++)
        proto_number(out, field, true);
    proto_end(out, begun);
    free(build_id);
    return slot->number;
}

static u64 function_id(struct pprof *pprof, const struct source_frame *frame)
{
    union map_value *slot =
        map_slot(&pprof->function_ids, frame->function->id, (uintptr_t)frame->file);

    if (!slot->number) {
        struct buffer *out = &pprof->functions;
        size_t begun = proto_begin(out, PROFILE_FUNCTION);

        slot->number = pprof->function_ids.count;
        proto_number(out, FUNCTION_ID, slot->number);
        put_string(pprof, out, FUNCTION_NAME, frame->function->name);
        put_string(pprof, out, FUNCTION_FILE, frame->file ? frame->file : "");
        proto_end(out, begun);
    }
    return slot->number;
}

/* pprof charges an inlined function for its samples, so it gets them only if that is wanted. */
static void put_location(struct pprof *pprof, u64 id, const struct place *place)
{
    struct buffer *out = &pprof->message;
    size_t location = proto_begin(out, PROFILE_LOCATION);
    bool with_inlined = pprof->export->options->inlining == INLINED_CHARGED;

    proto_number(out, LOCATION_ID, id);
    proto_number(out, LOCATION_MAPPING, mapping_id(pprof, place->object));
    proto_number(out, LOCATION_ADDRESS, place->address);
    for (size_t i = with_inlined ? 0 : place->depth - 1; i < place->depth; i++) {
        size_t line = proto_begin(out, LOCATION_LINE);

        proto_number(out, LINE_FUNCTION, function_id(pprof, &place->frames[i]));
        proto_number(out, LINE_NUMBER, place->frames[i].line);
        proto_end(out, line);
    }
    proto_end(out, location);
}

static void put_tag(struct pprof *pprof, const char *key, const char *text)
{
    size_t begun = proto_begin(&pprof->message, SAMPLE_LABEL);

    put_string(pprof, &pprof->message, LABEL_KEY, key);
    put_string(pprof, &pprof->message, LABEL_TEXT, text);
    proto_end(&pprof->message, begun);
}

static bool put_sample(void *context, const struct tree_step *step)
{
    struct pprof *pprof = context;
    struct buffer *out = &pprof->message;

    if (!step->node->self.count)
        return true;

    size_t sample = proto_begin(out, PROFILE_SAMPLE),
           locations = proto_begin(out, SAMPLE_LOCATIONS);
    for (size_t i = step->depth - 1; i > 0; i--)
        append_number(out, step->labels[i]);
    proto_end(out, locations);
    if (pprof->counts_samples)
        proto_number(out, SAMPLE_VALUE, step->node->self.count);
    proto_number(out, SAMPLE_VALUE, step->node->self.weight);

    const struct label *thread = &pprof->profile->labels.items[step->labels[0]];
    put_tag(pprof, "thread", thread->name);
    put_tag(pprof, "pid", pool_printf(&pprof->export->trace->pool, "%u", thread->process));
    put_tag(pprof, "program", thread->program);
    proto_end(out, sample);
    if (out->size >= FLUSH_SIZE)
        flush(pprof, out);
    return true;
}

static void finish(struct pprof *pprof)
{
    struct buffer *parts[] = {&pprof->message, &pprof->mappings, &pprof->functions,
                              &pprof->strings};

    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        flush(pprof, parts[i]);
        free(parts[i]->data);
    }
    if (gzclose(pprof->file) != Z_OK)
        fail_to_write(pprof->export->path);
    free(pprof->string_numbers.entries);
    free(pprof->function_ids.entries);
    free(pprof->mapping_ids.entries);
}

void export_pprof(const struct export *export)
{
    struct profile_options options = {
        .filter = export->options->filter, .key = KEY_ADDRESS, .grouping = GROUP_BY_THREAD};
    struct source source = source_choose(export->trace, &options.filter);

    /* --exact has stacks only of functions, and pprof is little use without stacks. */
    if (!source.event && trace_has_counts(export->trace))
        options.key = KEY_FUNCTION;

    struct profile *profile = source_profile(&source, export->trace, &options);
    struct object *program = trace_program(export->trace);
    struct pprof pprof = {
        .export = export,
        .profile = profile,
        .counts_samples = source.event,
        .file = gzdopen(dup(output_descriptor(export->out)), "wb"),
    };

    if (!pprof.file)
        fail_to_write(export->path);
    put_header(&pprof, &source);
    if (program)
        mapping_id(&pprof, program); /* pprof takes the first for the program */
    for (size_t id = 0; id < profile->labels.count; id++) {
        if (profile->labels.items[id].place)
            put_location(&pprof, id, profile->labels.items[id].place);
    }
    tree_walk(&profile->tree, &(struct tree_visitor){.enter = put_sample}, &pprof);
    finish(&pprof);
    profile_free(profile);
}
