#include "host/trace/excerpts.h"

#include "host/elf/disassembly.h"
#include "host/elf/elf_source.h"
#include "host/elf/source_file.h"
#include "host/trace/object_code.h"
#include "host/trace/objects.h"
#include "lib/string.h"

struct excerpting {
    struct object *object;
    struct object_tables *needed;
    struct map targets_seen, files_seen;
};

static void add_target(struct excerpting *excerpting, u64 address)
{
    const struct symbol *symbol = address ? object_symbol_at(excerpting->object, address) : NULL;

    if (symbol && !map_slot(&excerpting->targets_seen, symbol->start, 0)->number++)
        *array_push(&excerpting->needed->listing.targets) = (struct symbol){
            symbol->start, symbol->size, object_given_name(excerpting->object, symbol)};
}

static void add_code(struct excerpting *excerpting, const struct symbol *range)
{
    struct bytes code = object_code_at(excerpting->object, range->start);
    size_t size = MIN(code.size, range->size);

    if (size)
        *array_push(&excerpting->needed->listing.excerpts) =
            (struct code_excerpt){range->start, size, code.data};
    for (size_t at = 0; at < size;) {
        struct instruction instruction =
            instruction_decode((struct bytes){code.data + at, size - at}, range->start + at);

        add_target(excerpting, instruction.target ?: instruction.data);
        at += instruction.size;
    }
}

/* Code that no symbol covers is kept one instruction at a time. */
static symbol_table ranges_in_stacks(struct object *object, const symbol_table *ran)
{
    symbol_table ranges = {0};
    size_t kept = 0;

    for (size_t i = 0; i < ran->count; i++)
        *array_push(&ranges) = ran->items[i];
    for (size_t i = 0; i < object->places.count; i++) {
        const struct place *place = object->places.items[i];

        *array_push(&ranges) = object_range_around(object, place->address);
    }
    ranges_sort(&ranges);
    for (size_t i = 0; i < ranges.count; i++) {
        struct symbol *last = kept ? &ranges.items[kept - 1] : NULL, next = ranges.items[i];
        bool overlaps = last && next.start - last->start < last->size;

        /* A return address less 1 is no instruction's start, and may decode across the next. */
        if (overlaps && !last->name && next.name)
            last->size = next.start - last->start;
        if (overlaps && !last->name == !next.name)
            last->size = MAX(last->size, next.start + next.size - last->start);
        else
            ranges.items[kept++] = next;
    }
    ranges.count = kept;
    return ranges;
}

static void add_sources(struct excerpting *excerpting, const struct source_table *table)
{
    for (size_t i = 0; i < table->ranges.count; i++) {
        const struct source_range *range = &table->ranges.items[i];

        for (size_t j = 0; j < range->line_count; j++) {
            const char *name = table->lines.items[range->first_line + j].file;
            struct source_file source;

            if (*name &&
                !map_slot_of_bytes(&excerpting->files_seen, bytes_of_text(name))->number++ &&
                source_file_find(excerpting->object->file, range->start, name, &source))
                *array_push(&excerpting->needed->listing.sources) = source;
        }
    }
}

static void demangle_inlined(struct object *object, struct source_table *table)
{
    struct map names = {0};

    for (size_t i = 0; i < table->lines.count; i++) {
        struct source_line *line = &table->lines.items[i];
        union map_value *slot = map_slot(&names, (uintptr_t)line->inlined, 0);

        if (!slot->pointer)
            slot->pointer = (void *)object_display_name(object, line->inlined);
        line->inlined = slot->pointer;
    }
    free(names.entries);
}

static void add_lines(struct excerpting *excerpting, const symbol_table *functions, bool with_rows)
{
    struct object_tables *needed = excerpting->needed;
    struct elf_file *file = excerpting->object->file;

    for (size_t i = 0; i < functions->count; i++) {
        if (with_rows)
            elf_file_read_rows_of(file, &functions->items[i], &needed->rows);
        elf_file_read_inlined(file, &functions->items[i], &needed->listing.inlined);
    }
    demangle_inlined(excerpting->object, &needed->listing.inlined);
    add_sources(excerpting, &needed->rows);
    add_sources(excerpting, &needed->listing.inlined);
}

void excerpts_add(struct object_tables *needed, struct object *object, const symbol_table *ran,
                  bool has_all_code)
{
    struct excerpting excerpting = {.object = object, .needed = needed};
    symbol_table ranges = has_all_code ? (symbol_table){0} : ranges_in_stacks(object, ran);

    needed->listing.are_present = true;
    for (size_t i = 0; i < ranges.count; i++)
        add_code(&excerpting, &ranges.items[i]);
    ranges_sort(&needed->listing.targets);
    if (object->file)
        add_lines(&excerpting, has_all_code ? &object->tables.functions : &ranges, !has_all_code);
    free(ranges.items);
    free(excerpting.targets_seen.entries);
    free(excerpting.files_seen.entries);
}
