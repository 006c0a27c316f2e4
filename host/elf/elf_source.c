#include "host/elf/elf_source.h"

#include "host/elf/demangle.h"
#include "host/elf/dwarf_lines.h"
#include "host/elf/dwarf_view.h"
#include "host/elf/elf_symbols.h"
#include "host/elf/go_table.h"
#include "host/util/function_name.h"
#include "lib/string.h"

size_t elf_file_lines_at(struct elf_file *file, u64 address,
                         struct source_line lines[MAX_INLINE_DEPTH])
{
    return dwarf_lines_at(file, address, lines) ?: go_lines_at(file, address, lines);
}

void elf_file_read_rows(struct elf_file *file, struct source_table *rows)
{
    dwarf_read_rows(file, rows);
    if (!rows->ranges.count)
        go_read_rows(file, rows);
    ranges_sort(&rows->ranges);
}

void elf_file_read_rows_of(struct elf_file *file, const struct symbol *function,
                           struct source_table *rows)
{
    if (!dwarf_read_rows_of(file, function, rows))
        go_read_rows_of(file, function->start, rows);
}

void elf_file_read_inlined(struct elf_file *file, const struct symbol *function,
                           struct source_table *inlined)
{
    address_list edges = {0};

    if (!dwarf_read_edges(file, function->start, &edges))
        go_read_edges(file, function->start, &edges);
    array_sort(&edges, range_compare);
    for (size_t i = 1; i < edges.count; i++) {
        u64 start = edges.items[i - 1], end = edges.items[i];
        bool is_inside = function->start <= start && end - function->start <= function->size;
        struct source_line lines[MAX_INLINE_DEPTH];
        size_t count = is_inside && start < end ? elf_file_lines_at(file, start, lines) : 0;

        if (count < 2)
            continue;
        for (size_t j = count - 1; j; j--)
            lines[j].inlined = lines[j - 1].inlined;
        source_add(inlined, start, end - start, lines + 1, count - 1);
    }
    free(edges.items);
}

static bool is_symbol_of(const char *symbol, const char *function)
{
    char *plain = demangle(symbol);
    size_t length = name_length_without_copy(symbol);
    bool is_same = (!strncmp(symbol, function, length) && !function[length]) ||
                   (plain && !strcmp(plain, function));

    free(plain);
    return is_same;
}

const char *elf_file_symbol_name(struct elf_file *file, const struct symbol *symbol)
{
    const other_names *others = map_get(&file->other_names, symbol->start, 0).pointer;
    const char *described =
        others || !*symbol->name ? dwarf_function_at(file, symbol->start) : NULL;

    if (!described)
        return symbol->name;
    for (size_t i = 0; others && i < others->count; i++) {
        if (is_symbol_of(others->items[i], described))
            return others->items[i];
    }
    return *symbol->name ? symbol->name : described;
}

bool elf_file_has_source(struct elf_file *file)
{
    return elf_file_dwarf_holder(file) || file->go;
}
