#include "host/trace/embed.h"

#include <fcntl.h>
#include <unistd.h>

#include "host/elf/elf_source.h"
#include "host/trace/branches.h"
#include "host/trace/counts/kept.h"
#include "host/trace/embedded.h"
#include "host/trace/excerpts.h"
#include "host/trace/fields.h"
#include "host/trace/object_code.h"
#include "host/trace/precise.h"
#include "host/trace/waits.h"
#include "host/util/log.h"
#include "host/util/output.h"
#include "lib/string.h"

struct embedding {
    struct trace *trace;
    int descriptor;
    bool all_symbols; /* the trace holds addresses outside its stacks */
    bool all_code;
    u64 samples;
    struct map samples_by_object;
    struct map ran_by_object, ranges_seen; /* the code in the counts: a symbol_table for each */
};

static void count_sample(void *context, const struct trace_sample *sample)
{
    struct embedding *embedding = context;

    if (embedding && sample->stack.depth &&
        embedding->trace->events[sample->event].kind != EVENT_PROBE) {
        embedding->samples++;
        map_slot(&embedding->samples_by_object, sample->stack.places[0]->object->id, 0)->number++;
    }
}

static void name_branches(void *trace, const struct trace_sample *sample)
{
    for (size_t age = 0; age < sample->branch_count; age++)
        trace_branch(trace, sample, age);
}

/* Naming a stack makes its places, and the places say what the trace needs. */
static void name_every_stack(struct trace *trace, struct embedding *embedding)
{
    struct stack_storage storage;

    trace_each_sample(trace, count_sample, embedding);
    if (trace_has_branches(trace))
        trace_each_sample(trace, name_branches, trace);
    for (size_t i = 0; i < trace->stack_dumps.count; i++) {
        const struct stack_dump_message *dump = &trace->stack_dumps.items[i];

        trace_stack_of_bytes(trace, dump->thread, dump->stack, dump->time, 0, &storage);
    }
    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct exit_message *end = process_end(trace, trace->processes.items[i]);

        if (end)
            trace_stack_of_bytes(trace, end->thread, end->stack, end->time, 0, &storage);
    }
    trace_stack_of_bytes(trace, 0, trace->panic.stack, trace->last_time, 0, &storage);
}

static symbol_table *code_that_ran(struct embedding *embedding, const struct object *object)
{
    return map_block(&embedding->ran_by_object, object->id, 0, sizeof(symbol_table));
}

/* Gives the end of the function, or of the one instruction where there is none. */
static u64 name_spot(struct embedding *embedding, struct spot spot)
{
    struct symbol range = object_range_around(spot.object, spot.address);

    object_function(spot.object, spot.address);
    if (embedding && !map_slot(&embedding->ranges_seen, range.start, spot.object->id)->number++)
        *array_push(code_that_ran(embedding, spot.object)) = range;
    return range.start + range.size;
}

static void name_counted_code(struct trace *trace, struct embedding *embedding)
{
    const struct path_counts *counts = trace_counts(trace);

    for (size_t i = 0; i < counts->spots.count; i++)
        name_spot(embedding, counts->spots.items[i]);
    for (size_t i = 0; i < counts->blocks.count; i++) {
        u64 named_to = 0;

        for (struct block_walk at = block_start(counts, i); at.left; block_step(&at)) {
            if (at.spot.address >= named_to)
                named_to = name_spot(embedding, at.spot);
        }
    }
}

static void load_every_object(struct trace *trace)
{
    object_tables(trace_kernel(trace));
    for (size_t i = 0; i < trace->spaces.mappings.count; i++) {
        const struct mapping *mapping = trace->spaces.mappings.items[i];

        if (mapping->access & MAPPING_EXECUTE)
            object_tables(mapping->object);
    }
}

static void add_symbol(symbol_table *table, struct object *object, const struct symbol *symbol)
{
    *array_push(table) =
        (struct symbol){symbol->start, symbol->size, object_given_name(object, symbol)};
}

static void add_all_symbols(symbol_table *table, struct object *object, const symbol_table *all)
{
    for (size_t i = 0; i < all->count; i++)
        add_symbol(table, object, &all->items[i]);
}

static void add_lines(struct source_table *table, const struct place *place)
{
    struct source_line lines[MAX_INLINE_DEPTH];

    if (place->depth == 1 && !place->frames[0].file)
        return;
    for (size_t i = 0; i < place->depth; i++) {
        const struct source_frame *frame = &place->frames[i];

        lines[i] = (struct source_line){frame->function->inlined ? frame->function->name : "",
                                        frame->file ? frame->file : "", frame->line};
    }
    source_add(table, place->address, 1, lines, place->depth);
}

static void add_sampled_lines(struct source_table *table, const struct object *object)
{
    for (size_t i = 0; i < object->places.count; i++)
        add_lines(table, object->places.items[i]);
    ranges_sort(&table->ranges);
}

static void add_named_symbols(symbol_table *table, struct object *object, const symbol_table *ran)
{
    struct map added = {0};

    for (size_t i = 0; i < object->places.count + ran->count; i++) {
        const struct symbol *symbol =
            i < ran->count ? &ran->items[i] : object->places.items[i - ran->count]->symbol;

        if (symbol && symbol->name && !map_slot(&added, symbol->start, 0)->number++)
            add_symbol(table, object, symbol);
    }
    ranges_sort(table);
    free(added.entries);
}

static struct object_tables needed_tables(struct embedding *embedding, struct object *object)
{
    struct object_tables needed = {.build_id = object->tables.build_id};
    const symbol_table *ran = code_that_ran(embedding, object);

    for (size_t i = 0; i < object->tables.segments.count; i++) {
        struct segment *segment = array_push(&needed.segments);

        *segment = object->tables.segments.items[i];
        if (!embedding->all_code)
            segment->code = (struct bytes){0};
    }
    add_sampled_lines(&needed.sampled, object);
    if (embedding->all_symbols) {
        add_all_symbols(&needed.functions, object, &object->tables.functions);
        add_all_symbols(&needed.variables, object, &object->tables.variables);
    } else {
        add_named_symbols(&needed.functions, object, ran);
    }
    if (embedding->all_code && object->file)
        elf_file_read_rows(object->file, &needed.rows);
    for (size_t i = 0; i < object->tables.types.all.count; i++) {
        const struct type_finding *finding = object->tables.types.all.items[i];

        if (finding->record || finding->is_returned)
            type_findings_add(&needed.types, *finding);
    }
    excerpts_add(&needed, object, ran, embedding->all_code);
    return needed;
}

static bool append_frame(const struct embedding *embedding, u8 type, struct bytes payload)
{
    struct frame frame = {
        .type = type, .from_host = true, .run = embedding->trace->run_id, .payload = payload};
    u8 sealed[FRAME_MAX_SIZE];

    return write_all(embedding->descriptor, (struct bytes){sealed, frame_seal(&frame, sealed)});
}

static bool append_object(struct embedding *embedding, struct object *object)
{
    struct object_tables needed = needed_tables(embedding, object);
    struct frame like = {.version = FORMAT_VERSION,
                         .type = MSG_SYMBOLS,
                         .from_host = true,
                         .run = embedding->trace->run_id};
    struct buffer content = {0}, frames = {0};

    tables_encode(&needed, &content);
    embedded_append(&frames, like, bytes_of_hash(&object->identity), bytes_of_buffer(&content));

    bool written = write_all(embedding->descriptor, bytes_of_buffer(&frames));
    object_tables_release(&needed);
    free(content.data);
    free(frames.data);
    return written;
}

static bool append_missing_names(const struct embedding *embedding, struct object *object)
{
    struct missing_names_message message = missing_names_of(
        object, map_get(&embedding->samples_by_object, object->id, 0).number, embedding->samples);
    u8 payload[FRAME_MAX_PAYLOAD];

    if (!message.sentence.size)
        return true;
    message.sentence.size = MIN(message.sentence.size, sizeof(payload) - MESSAGE_HEADROOM);
    *array_push(&embedding->trace->missing_names) = message;

    size_t size = message_encode(&missing_names_layout, &message, payload, sizeof(payload));
    return append_frame(embedding, MSG_MISSING_NAMES, (struct bytes){payload, size});
}

static bool append_all(struct embedding *embedding)
{
    const struct objects *set = embedding->trace->objects;

    for (size_t i = 0; i < set->all.count; i++) {
        struct object *object = set->all.items[i];
        bool is_outside = object->origin == ORIGIN_FILE || object->origin == ORIGIN_PACK;

        if (is_outside &&
            (!append_object(embedding, object) || !append_missing_names(embedding, object)))
            return false;
    }
    return append_frame(embedding, MSG_SEAL, (struct bytes){0});
}

static bool has_frames_between(const struct trace *trace, size_t first_type, size_t end_type)
{
    for (size_t type = first_type; type < end_type; type++) {
        if (trace->frames_of_type[type])
            return true;
    }
    return false;
}

static bool needs_code(const struct trace *trace)
{
    return !trace_has_counts(trace) && has_frames_between(trace, MSG_FIRST_PT, MSG_FIRST_IBS);
}

static bool needs_all_symbols(const struct trace *trace)
{
    return needs_code(trace) || trace_has_precise(trace) || trace_has_waits(trace);
}

/* `embedding` may be NULL. */
static void load_names(struct trace *trace, struct embedding *embedding)
{
    name_every_stack(trace, embedding);
    if (trace_has_counts(trace))
        name_counted_code(trace, embedding);
    if (needs_all_symbols(trace))
        load_every_object(trace);
}

void trace_load_names(struct trace *trace)
{
    load_names(trace, NULL);
}

bool trace_embed(struct trace *trace, const struct file_source *source)
{
    struct embedding embedding = {
        .trace = trace,
        .all_symbols = needs_all_symbols(trace),
        .all_code = needs_code(trace),
    };

    trace->objects->source = source;
    load_names(trace, &embedding);
    if (trace_has_memory_samples(trace) || trace_has_waits(trace))
        trace_load_fields(trace);
    trace->objects->source = NULL;

    embedding.descriptor = reopen(trace->descriptor, O_WRONLY | O_APPEND);
    trace->sealed = embedding.descriptor >= 0 && append_all(&embedding);
    if (!trace->sealed)
        log_warning("cannot add symbols to %s: %m; it can be read while the files that ran stay "
                    "as they are",
                    trace->path);
    if (embedding.descriptor >= 0)
        close(embedding.descriptor);
    map_release_arrays(&embedding.ran_by_object);
    free(embedding.ranges_seen.entries);
    free(embedding.samples_by_object.entries);
    return trace->sealed;
}
