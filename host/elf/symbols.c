#include "host/elf/symbols.h"

static int compare_with_range(const void *key, const void *entry)
{
    u64 address = *(const u64 *)key, start = ((const u64 *)entry)[0],
        size = ((const u64 *)entry)[1];

    return address < start ? -1 : address - start >= size;
}

const void *range_find(const void *entries, size_t count, size_t entry_size, u64 address)
{
    return count ? bsearch(&address, entries, count, entry_size, compare_with_range) : NULL;
}

int range_compare(const void *one, const void *other)
{
    return order_of(*(const u64 *)one, *(const u64 *)other);
}

const struct symbol *symbol_find(const symbol_table *table, u64 address)
{
    return range_find(table->items, table->count, sizeof(*table->items), address);
}

const struct source_range *source_find(const struct source_table *table, u64 address)
{
    return range_find(table->ranges.items, table->ranges.count, sizeof(struct source_range),
                      address);
}

const struct segment *segment_find(const struct object_tables *tables, u64 address)
{
    for (size_t i = 0; i < tables->segments.count; i++) {
        const struct segment *segment = &tables->segments.items[i];

        if (address - segment->address < segment->memory_size)
            return segment;
    }
    return NULL;
}

const struct segment *first_code_segment(const struct object_tables *tables)
{
    for (size_t i = 0; i < tables->segments.count; i++) {
        if (tables->segments.items[i].executable)
            return &tables->segments.items[i];
    }
    return NULL;
}

void source_add(struct source_table *table, u64 start, u64 size, const struct source_line *lines,
                size_t count)
{
    *array_push(&table->ranges) =
        (struct source_range){start, size, (u32)table->lines.count, (u32)count};
    for (size_t i = 0; i < count; i++)
        *array_push(&table->lines) = lines[i];
}

void source_add_row(struct source_table *rows, u64 start, u64 end, const struct source_line *line)
{
    if (rows->ranges.count) {
        struct source_range *last = &rows->ranges.items[rows->ranges.count - 1];
        const struct source_line *last_line = &rows->lines.items[last->first_line];

        if (last->start + last->size == start && last_line->file == line->file &&
            last_line->line == line->line) {
            last->size = end - last->start;
            return;
        }
    }
    source_add(rows, start, end - start, line, 1);
}

void object_tables_release(struct object_tables *tables)
{
    free(tables->segments.items);
    free(tables->functions.items);
    free(tables->variables.items);
    free(tables->sampled.ranges.items);
    free(tables->sampled.lines.items);
    free(tables->rows.ranges.items);
    free(tables->rows.lines.items);
    free(tables->listing.excerpts.items);
    free(tables->listing.targets.items);
    free(tables->listing.inlined.ranges.items);
    free(tables->listing.inlined.lines.items);
    free(tables->listing.sources.items);
    type_findings_release(&tables->types);
    *tables = (struct object_tables){0};
}
