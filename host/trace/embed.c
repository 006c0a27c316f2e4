#include "host/trace/embed.h"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include "host/elf/elf_source.h"
#include "host/trace/branches.h"
#include "host/trace/embedded.h"
#include "host/trace/excerpts.h"
#include "host/trace/fields.h"
#include "host/trace/precise.h"
#include "host/trace/waits.h"
#include "host/util/log.h"
#include "host/util/output.h"
#include "lib/string.h"

#define COMPRESSION_LEVEL 1

_Static_assert(ZSTD_COMPRESSBOUND(SYMBOLS_PIECE_SIZE) + MESSAGE_HEADROOM +
                       sizeof(struct content_hash) <=
                   FRAME_MAX_PAYLOAD,
               "a piece that does not compress still fits a frame");

struct embedding {
    struct trace *trace;
    int descriptor;
    ZSTD_CCtx *compressor;
    bool all_symbols; /* the trace holds addresses outside its stacks */
    bool all_code;
    u64 samples;
    struct map samples_by_object;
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

static void add_places(struct object_tables *tables, struct object *object, bool with_symbols)
{
    struct map added = {0};

    for (size_t i = 0; i < object->places.count; i++) {
        const struct place *place = object->places.items[i];

        add_lines(&tables->sampled, place);
        if (with_symbols && place->symbol && !map_slot(&added, place->symbol->start, 0)->number++)
            add_symbol(&tables->functions, object, place->symbol);
    }
    ranges_sort(&tables->sampled.ranges);
    ranges_sort(&tables->functions);
    free(added.entries);
}

static struct object_tables needed_tables(const struct embedding *embedding, struct object *object)
{
    struct object_tables needed = {.build_id = object->tables.build_id};

    for (size_t i = 0; i < object->tables.segments.count; i++) {
        struct segment *segment = array_push(&needed.segments);

        *segment = object->tables.segments.items[i];
        if (!embedding->all_code)
            segment->code = (struct bytes){0};
    }
    add_places(&needed, object, !embedding->all_symbols);
    if (embedding->all_symbols) {
        add_all_symbols(&needed.functions, object, &object->tables.functions);
        add_all_symbols(&needed.variables, object, &object->tables.variables);
    }
    if (embedding->all_code && object->file)
        elf_file_read_rows(object->file, &needed.rows);
    for (size_t i = 0; i < object->tables.types.all.count; i++) {
        const struct type_finding *finding = object->tables.types.all.items[i];

        if (finding->record || finding->is_returned)
            type_findings_add(&needed.types, *finding);
    }
    excerpts_add(&needed, object, embedding->all_code);
    return needed;
}

static bool append_frame(const struct embedding *embedding, u8 type, struct bytes payload)
{
    struct frame frame = {
        .type = type, .from_host = true, .run = embedding->trace->run_id, .payload = payload};
    u8 sealed[FRAME_MAX_SIZE];

    return write_all(embedding->descriptor, (struct bytes){sealed, frame_seal(&frame, sealed)});
}

static bool append_pieces(const struct embedding *embedding, const struct object *object,
                          struct bytes content)
{
    u8 compressed[ZSTD_COMPRESSBOUND(SYMBOLS_PIECE_SIZE)], payload[FRAME_MAX_PAYLOAD];
    struct symbols_message message = {
        .piece_count = (content.size + SYMBOLS_PIECE_SIZE - 1) / SYMBOLS_PIECE_SIZE,
        .identity = {object->identity.bytes, sizeof(object->identity)},
        .data.data = compressed,
    };

    for (size_t at = 0; at < content.size; at += SYMBOLS_PIECE_SIZE, message.piece++) {
        message.data.size = ZSTD_compressCCtx(
            embedding->compressor, compressed, sizeof(compressed), content.data + at,
            MIN(content.size - at, SYMBOLS_PIECE_SIZE), COMPRESSION_LEVEL);
        if (ZSTD_isError(message.data.size))
            return false;

        size_t size = message_encode(&symbols_layout, &message, payload, sizeof(payload));
        if (!append_frame(embedding, MSG_SYMBOLS, (struct bytes){payload, size}))
            return false;
    }
    return true;
}

static bool append_object(const struct embedding *embedding, struct object *object)
{
    struct object_tables needed = needed_tables(embedding, object);
    struct buffer content = {0};

    tables_encode(&needed, &content);

    bool written = append_pieces(embedding, object, bytes_of_buffer(&content));
    object_tables_release(&needed);
    free(content.data);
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
    return has_frames_between(trace, MSG_FIRST_PT, MSG_FIRST_IBS);
}

static bool needs_all_symbols(const struct trace *trace)
{
    return needs_code(trace) || trace_has_precise(trace) || trace_has_waits(trace);
}

/* `embedding` may be NULL. */
static void load_names(struct trace *trace, struct embedding *embedding)
{
    name_every_stack(trace, embedding);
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

    embedding.compressor = ZSTD_createCCtx();
    embedding.descriptor = reopen(trace->descriptor, O_WRONLY | O_APPEND);
    trace->sealed = embedding.compressor && embedding.descriptor >= 0 && append_all(&embedding);
    if (!trace->sealed)
        log_warning("cannot add symbols to %s: %m; it can be read while the files that ran stay "
                    "as they are",
                    trace->path);
    if (embedding.descriptor >= 0)
        close(embedding.descriptor);
    ZSTD_freeCCtx(embedding.compressor);
    free(embedding.samples_by_object.entries);
    return trace->sealed;
}
