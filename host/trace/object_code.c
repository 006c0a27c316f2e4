#include "host/trace/object_code.h"

#include "host/elf/demangle.h"
#include "host/elf/disassembly.h"
#include "host/elf/elf_source.h"
#include "host/elf/source_file.h"
#include "host/trace/objects.h"
#include "lib/string.h"

/* NULL where the trace has all that the file could tell. */
static struct elf_file *file_in_place_of_trace(struct object *object)
{
    if (object_tables(object)->listing.are_present)
        return NULL;
    object_local_path(object);
    return object->file;
}

bool object_lacks_listing(struct object *object)
{
    return !file_in_place_of_trace(object) && !object->tables.listing.are_present &&
           object->origin == ORIGIN_TRACE &&
           (object->kind == OBJECT_FILE || object->kind == OBJECT_KERNEL);
}

static struct bytes bytes_from(struct bytes whole, u64 offset)
{
    return offset < whole.size ? (struct bytes){whole.data + offset, whole.size - offset}
                               : (struct bytes){0};
}

struct bytes object_code_at(struct object *object, u64 address)
{
    const struct object_tables *tables = object_tables(object);
    const struct segment *segment = segment_find(tables, address);
    const struct code_excerpt *excerpt = range_find(
        tables->listing.excerpts.items, tables->listing.excerpts.count, sizeof(*excerpt), address);

    if (excerpt)
        return bytes_from((struct bytes){excerpt->code, excerpt->size}, address - excerpt->start);
    if (!segment)
        return (struct bytes){0};

    struct bytes code = segment->code;
    struct elf_file *file = code.size ? NULL : file_in_place_of_trace(object);

    if (file) {
        code = bytes_from(file->content, segment->offset);
        code.size = MIN(code.size, segment->file_size);
    }
    return bytes_from(code, address - segment->address);
}

struct symbol object_range_around(struct object *object, u64 address)
{
    const struct symbol *symbol = symbol_find(&object_tables(object)->functions, address);

    if (symbol)
        return *symbol;
    return (struct symbol){address,
                           instruction_decode(object_code_at(object, address), address).size, NULL};
}

u64 object_instruction_around(struct object *object, u64 address)
{
    for (u64 start = object_range_around(object, address).start;;) {
        u64 next = start + instruction_decode(object_code_at(object, start), start).size;

        if (next > address || next <= start)
            return start;
        start = next;
    }
}

const struct symbol *object_symbol_at(struct object *object, u64 address)
{
    const struct object_tables *tables = object_tables(object);

    return symbol_find(&tables->functions, address)
               ?: symbol_find(&tables->variables, address)
                      ?: symbol_find(&tables->listing.targets, address);
}

static size_t lines_from_trace(const struct object_tables *tables, u64 address,
                               struct source_line *lines)
{
    const struct source_range *sampled = source_find(&tables->sampled, address);
    const struct source_range *row = source_find(&tables->rows, address);
    const struct source_range *calls = source_find(&tables->listing.inlined, address);
    size_t count = 1;

    if (sampled) {
        memcpy(lines, &tables->sampled.lines.items[sampled->first_line],
               sampled->line_count * sizeof(*lines));
        return sampled->line_count;
    }
    if (!row)
        return 0;
    lines[0] = tables->rows.lines.items[row->first_line];
    for (; calls && count <= calls->line_count && count < MAX_INLINE_DEPTH; count++) {
        const struct source_line *call =
            &tables->listing.inlined.lines.items[calls->first_line + count - 1];

        lines[count - 1].inlined = call->inlined;
        lines[count] = (struct source_line){"", call->file, call->line};
    }
    return count;
}

static size_t line_of_script(struct object *object, u64 address, struct source_line *lines)
{
    const struct source_frame *frame = &object_place(object, address)->frames[0];

    lines[0] = (struct source_line){"", frame->file ?: "", frame->line};
    return 1;
}

size_t object_lines_at(struct object *object, u64 address,
                       struct source_line lines[MAX_INLINE_DEPTH])
{
    struct elf_file *file = file_in_place_of_trace(object);
    struct pool *pool = &object->set->pool;
    size_t count = file ? elf_file_lines_at(file, address, lines)
                        : lines_from_trace(&object->tables, address, lines);

    if (object->kind == OBJECT_SCRIPT)
        count = line_of_script(object, address, lines);
    if (!count)
        lines[count++] = (struct source_line){"", "", 0};
    for (size_t i = 0; i < count; i++) {
        char *plain = file ? demangle(lines[i].inlined) : NULL;

        lines[i].inlined = pool_text(pool, bytes_of_text(plain ? plain : lines[i].inlined));
        lines[i].file = pool_text(pool, bytes_of_text(lines[i].file));
        free(plain);
    }
    return count;
}

bool object_source_file(struct object *object, u64 address, const char *name,
                        struct source_file *source)
{
    struct elf_file *file = file_in_place_of_trace(object);
    const struct listing_tables *listing = &object->tables.listing;

    for (size_t i = 0; i < listing->sources.count; i++) {
        if (!strcmp(listing->sources.items[i].name, name)) {
            *source = listing->sources.items[i];
            return true;
        }
    }
    return file && source_file_find(file, address, name, source);
}
