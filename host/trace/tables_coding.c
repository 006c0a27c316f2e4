/* An object's tables as bytes. Each range is coded against the end of the one before it. */
#include "host/trace/embedded.h"
#include "host/util/append.h"

enum {
    NO_TYPE,
    NEW_TYPE,
    FIRST_TYPE_NUMBER,
    DEEPEST_TYPE = 256
};

struct encoder {
    struct buffer *out;
    struct map string_numbers;
    u64 string_count;
    struct map type_numbers;
};

struct decoder {
    struct reader in;
    ARRAY(const char *) strings;
    ARRAY(const struct data_type *) types;
};

/* The number of an earlier string; or 0, then a new one with its NUL. */
static void put_string(struct encoder *encoder, const char *text)
{
    union map_value *slot = map_slot_of_bytes(&encoder->string_numbers, bytes_of_text(text));

    append_number(encoder->out, slot->number);
    if (!slot->number) {
        slot->number = ++encoder->string_count;
        append_bytes(encoder->out, (struct bytes){(const u8 *)text, strlen(text) + 1});
    }
}

static const char *get_string(struct decoder *decoder)
{
    u64 number = get_number(&decoder->in);

    if (number && number <= decoder->strings.count)
        return decoder->strings.items[number - 1];

    struct bytes text = get_bytes(&decoder->in);
    if (number || !text.size || text.data[text.size - 1]) {
        decoder->in.failed = true;
        return "";
    }
    return *array_push(&decoder->strings) = (const char *)text.data;
}

static void put_range(struct encoder *encoder, u64 *end, u64 start, u64 size)
{
    append_number(encoder->out, start - *end);
    append_number(encoder->out, size);
    *end = start + size;
}

static u64 get_range(struct decoder *decoder, u64 *end, u64 *size)
{
    u64 start = *end + get_number(&decoder->in);

    *size = get_number(&decoder->in);
    *end = start + *size;
    return start;
}

static void put_segments(struct encoder *encoder, const struct object_tables *tables)
{
    append_number(encoder->out, tables->segments.count);
    for (size_t i = 0; i < tables->segments.count; i++) {
        const struct segment *segment = &tables->segments.items[i];

        append_number(encoder->out, segment->address);
        append_number(encoder->out, segment->offset);
        append_number(encoder->out, segment->file_size);
        append_number(encoder->out, segment->memory_size);
        append_number(encoder->out, segment->executable);
        append_bytes(encoder->out, segment->code);
    }
}

static void get_segments(struct reader *in, struct object_tables *tables)
{
    u64 count = get_number(in);

    in->failed |= count > MAX_SEGMENTS;
    for (; count && !in->failed; count--) {
        struct segment *segment = array_push(&tables->segments);

        segment->address = get_number(in);
        segment->offset = get_number(in);
        segment->file_size = get_number(in);
        segment->memory_size = get_number(in);
        segment->executable = get_number(in);
        segment->code = get_bytes(in);
    }
}

static void put_symbols(struct encoder *encoder, const symbol_table *table)
{
    u64 end = 0;

    append_number(encoder->out, table->count);
    for (size_t i = 0; i < table->count; i++) {
        put_range(encoder, &end, table->items[i].start, table->items[i].size);
        put_string(encoder, table->items[i].name);
    }
}

static void get_symbols(struct decoder *decoder, symbol_table *table)
{
    u64 end = 0;

    for (u64 count = get_number(&decoder->in); count && !decoder->in.failed; count--) {
        struct symbol *symbol = array_push(table);

        symbol->start = get_range(decoder, &end, &symbol->size);
        symbol->name = get_string(decoder);
    }
}

static void put_source(struct encoder *encoder, const struct source_table *table)
{
    u64 end = 0;

    append_number(encoder->out, table->ranges.count);
    for (size_t i = 0; i < table->ranges.count; i++) {
        const struct source_range *range = &table->ranges.items[i];
        const struct source_line *lines = &table->lines.items[range->first_line];

        put_range(encoder, &end, range->start, range->size);
        append_number(encoder->out, range->line_count);
        for (size_t j = 0; j < range->line_count; j++) {
            put_string(encoder, lines[j].inlined);
            put_string(encoder, lines[j].file);
            append_number(encoder->out, lines[j].line);
        }
    }
}

static void get_source(struct decoder *decoder, struct source_table *table)
{
    struct source_line lines[MAX_INLINE_DEPTH];
    u64 end = 0, size;

    for (u64 count = get_number(&decoder->in); count && !decoder->in.failed; count--) {
        u64 start = get_range(decoder, &end, &size), depth = get_number(&decoder->in);

        if (!depth || depth > MAX_INLINE_DEPTH) {
            decoder->in.failed = true;
            return;
        }
        for (size_t i = 0; i < depth; i++) {
            lines[i].inlined = get_string(decoder);
            lines[i].file = get_string(decoder);
            lines[i].line = (u32)get_number(&decoder->in);
        }
        source_add(table, start, size, lines, depth);
    }
}

static void put_listing(struct encoder *encoder, const struct listing_tables *listing)
{
    append_number(encoder->out, listing->excerpts.count);
    for (size_t i = 0; i < listing->excerpts.count; i++) {
        const struct code_excerpt *excerpt = &listing->excerpts.items[i];

        append_number(encoder->out, excerpt->start);
        append_bytes(encoder->out, (struct bytes){excerpt->code, excerpt->size});
    }
    put_symbols(encoder, &listing->targets);
    put_source(encoder, &listing->inlined);
    append_number(encoder->out, listing->sources.count);
    for (size_t i = 0; i < listing->sources.count; i++) {
        const struct source_file *source = &listing->sources.items[i];

        put_string(encoder, source->name);
        put_string(encoder, source->path);
        append_bytes(encoder->out, bytes_of_hash(&source->hash));
        append_number(encoder->out, source->is_newer);
    }
}

static void get_listing(struct decoder *decoder, struct listing_tables *listing)
{
    struct reader *in = &decoder->in;

    for (u64 count = get_number(in); count && !in->failed; count--) {
        u64 start = get_number(in);
        struct bytes code = get_bytes(in);

        *array_push(&listing->excerpts) = (struct code_excerpt){start, code.size, code.data};
    }
    get_symbols(decoder, &listing->targets);
    get_source(decoder, &listing->inlined);
    for (u64 count = get_number(in); count && !in->failed; count--) {
        struct source_file *source = array_push(&listing->sources);

        source->name = get_string(decoder);
        source->path = get_string(decoder);

        struct bytes hash = get_bytes(in);
        if (hash.size == sizeof(source->hash))
            memcpy(&source->hash, hash.data, hash.size);
        source->is_newer = get_number(in);
    }
}

/* A type gets its number after its parts, so none can contain itself. */
static void put_type(struct encoder *encoder, const struct data_type *type)
{
    u64 number = type ? map_get(&encoder->type_numbers, (uintptr_t)type, 0).number : NO_TYPE;

    append_number(encoder->out, type && !number ? NEW_TYPE : number);
    if (!type || number)
        return;
    put_string(encoder, type->name);
    append_number(encoder->out, type->size);
    put_type(encoder, type->element);
    append_number(encoder->out, type->member_count);
    for (size_t i = 0; i < type->member_count; i++) {
        put_string(encoder, type->members[i].name);
        append_number(encoder->out, type->members[i].offset);
        append_number(encoder->out, type->members[i].size);
        put_type(encoder, type->members[i].type);
    }
    number = FIRST_TYPE_NUMBER + encoder->type_numbers.count;
    map_slot(&encoder->type_numbers, (uintptr_t)type, 0)->number = number;
}

static const struct data_type *get_type(struct decoder *decoder, struct pool *pool, unsigned depth)
{
    struct reader *in = &decoder->in;
    u64 number = get_number(in);

    if (number >= FIRST_TYPE_NUMBER && number - FIRST_TYPE_NUMBER < decoder->types.count)
        return decoder->types.items[number - FIRST_TYPE_NUMBER];
    in->failed |= number > NEW_TYPE || depth == DEEPEST_TYPE;
    if (number == NO_TYPE || in->failed)
        return NULL;

    struct data_type *type = pool_alloc(pool, sizeof(*type));
    ARRAY(struct data_member) members = {0};

    type->name = get_string(decoder);
    type->size = get_number(in);
    type->element = get_type(decoder, pool, depth + 1);
    for (u64 count = get_number(in); count && !in->failed; count--) {
        struct data_member *member = array_push(&members);

        member->name = get_string(decoder);
        member->offset = get_number(in);
        member->size = get_number(in);
        member->type = get_type(decoder, pool, depth + 1);
    }
    data_type_set_members(type, pool, members.items, members.count);
    free(members.items);
    return *array_push(&decoder->types) = type;
}

static void put_findings(struct encoder *encoder, const struct type_findings *findings)
{
    append_number(encoder->out, findings->all.count);
    for (size_t i = 0; i < findings->all.count; i++) {
        const struct type_finding *finding = findings->all.items[i];

        append_number(encoder->out, finding->clue);
        append_number(encoder->out, finding->address);
        append_number(encoder->out, finding->offset);
        append_number(encoder->out, finding->is_returned);
        put_type(encoder, finding->record);
    }
}

static void get_findings(struct decoder *decoder, struct type_findings *findings)
{
    struct reader *in = &decoder->in;

    for (u64 count = get_number(in); count && !in->failed; count--) {
        struct type_finding finding = {.clue = (enum type_clue)(get_number(in) % CLUE_COUNT)};

        finding.address = get_number(in);
        finding.offset = get_number(in);
        finding.is_returned = get_number(in);
        finding.record = data_type_record(get_type(decoder, &findings->pool, 0));
        type_findings_add(findings, finding);
    }
}

void tables_encode(const struct object_tables *tables, struct buffer *out)
{
    struct encoder encoder = {.out = out};

    append_bytes(out, tables->build_id);
    put_segments(&encoder, tables);
    put_symbols(&encoder, &tables->functions);
    put_symbols(&encoder, &tables->variables);
    put_source(&encoder, &tables->sampled);
    put_source(&encoder, &tables->rows);
    append_number(out, tables->listing.are_present);
    if (tables->listing.are_present)
        put_listing(&encoder, &tables->listing);
    put_findings(&encoder, &tables->types);
    free(encoder.type_numbers.entries);
    free(encoder.string_numbers.entries);
}

bool tables_decode(struct bytes bytes, struct object_tables *tables)
{
    struct decoder decoder = {.in = reader_over(bytes)};

    tables->build_id = get_bytes(&decoder.in);
    get_segments(&decoder.in, tables);
    get_symbols(&decoder, &tables->functions);
    get_symbols(&decoder, &tables->variables);
    get_source(&decoder, &tables->sampled);
    get_source(&decoder, &tables->rows);
    tables->listing.are_present = decoder.in.next != decoder.in.end && get_number(&decoder.in);
    if (tables->listing.are_present)
        get_listing(&decoder, &tables->listing);
    if (decoder.in.next != decoder.in.end)
        get_findings(&decoder, &tables->types);
    free(decoder.types.items);
    free(decoder.strings.items);
    if (decoder.in.failed)
        object_tables_release(tables);
    return !decoder.in.failed;
}
