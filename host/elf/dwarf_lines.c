#include "host/elf/dwarf_lines.h"

#include <dwarf.h>

#include "host/elf/dwarf_index.h"

/* The function, and then the inlined calls within it. */
static size_t find_frames(const struct unit *unit, Dwarf_Die scope, u64 address, Dwarf_Die *frames)
{
    size_t count = 0;

    frames[count++] = scope;
    while (count < MAX_INLINE_DEPTH && unit_enter_scope(unit, &scope, address)) {
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            frames[count++] = scope;
    }
    return count;
}

struct row {
    Dwarf_Addr address;
    bool is_end; /* of a sequence: it stands for no code */
    struct source_line line;
};

static struct row row_of(const struct unit *unit, size_t number)
{
    Dwarf_Line *entry = dwarf_onesrcline(unit->rows, number);
    struct row row = {.line = {"", dwarf_linesrc(entry, NULL, NULL) ?: "", 0}};
    int line = 0;

    dwarf_lineaddr(entry, &row.address);
    dwarf_lineendsequence(entry, &row.is_end);
    dwarf_lineno(entry, &line);
    row.line.line = (u32)line;
    return row;
}

static size_t rows_up_to(const struct unit *unit, u64 address)
{
    size_t low = 0, high = unit->row_count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (row_of(unit, middle).address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/*
 * A linker that folds two functions into one keeps a symbol and a sequence of rows for each. Two
 * ends with one line are something else: libdw makes an end of every unit's last row.
 */
static bool twins_end_at(const struct elf_file *file, const struct unit *unit, size_t first)
{
    if (first + 1 >= unit->row_count)
        return false;

    struct row one = row_of(unit, first), other = row_of(unit, first + 1);
    if (!one.is_end || !other.is_end || one.address != other.address ||
        one.line.line == other.line.line)
        return false;

    const struct symbol *symbol = symbol_find(&file->functions, one.address - 1);
    return symbol && map_get(&file->other_names, symbol->start, 0).pointer;
}

/* Of the rows of folded twins, that of `function` is the nearest below its first line. */
static struct source_line line_of_twin(const struct unit *unit, size_t last, Dwarf_Die *function)
{
    struct row best = row_of(unit, last);
    int first_line = 0;

    dwarf_decl_line(function, &first_line);
    while (last--) {
        struct row row = row_of(unit, last);

        if (row.address != best.address || row.is_end)
            break;
        if (row.line.line - (u32)first_line < best.line.line - (u32)first_line)
            best = row;
    }
    return best.line;
}

static struct source_line line_at(const struct elf_file *file, const struct unit *unit, u64 address,
                                  const struct die_range *function, Dwarf_Die *innermost)
{
    size_t count = rows_up_to(unit, address);

    if (!count || row_of(unit, count - 1).is_end)
        return (struct source_line){"", "", 0};
    if (function &&
        twins_end_at(file, unit, rows_up_to(unit, function->start + function->size - 1)))
        return line_of_twin(unit, count - 1, innermost);
    return row_of(unit, count - 1).line;
}

static struct source_line site_of_call(const struct unit *unit, Dwarf_Die *call)
{
    const char *file = dwarf_filesrc(unit->files, die_number(call, DW_AT_call_file), NULL, NULL);

    return (struct source_line){"", file ?: "", (u32)die_number(call, DW_AT_call_line)};
}

size_t dwarf_lines_at(struct elf_file *file, u64 address,
                      struct source_line lines[MAX_INLINE_DEPTH])
{
    struct dwarf_index *index = dwarf_index_of(file, DWARF_FOR_NAMES);
    struct unit *unit = unit_at(index, address);

    if (!unit)
        return 0;

    const struct die_range *function = unit_function_at(index, unit, address);
    Dwarf_Die frames[MAX_INLINE_DEPTH];
    size_t inner = function ? find_frames(unit, function->die, address, frames) - 1 : 0, last = 0;

    unit_read_rows(index, unit);
    lines[0] = line_at(file, unit, address, function, &frames[inner]);
    for (; inner; inner--) {
        /* A call whose name is in a missing file counts as its caller's own code. */
        lines[last].inlined = dwarf_function_name(&index->names, &frames[inner]);
        last += lines[last].inlined != NULL;
        lines[last] = site_of_call(unit, &frames[inner]);
    }
    return last + 1;
}

const char *dwarf_function_at(struct elf_file *file, u64 address)
{
    struct dwarf_index *index = dwarf_index_of(file, DWARF_FOR_NAMES);
    struct unit *unit = unit_at(index, address);
    const struct die_range *function = unit ? unit_function_at(index, unit, address) : NULL;

    return function ? dwarf_function_name(&index->names, (Dwarf_Die *)&function->die) : NULL;
}

static void add_rows(struct dwarf_index *index, struct unit *unit, u64 first, u64 last,
                     struct source_table *rows)
{
    unit_read_rows(index, unit);

    size_t from = rows_up_to(unit, first), to = rows_up_to(unit, last);
    struct source_line lines[MAX_INLINE_DEPTH];
    bool has_twins = false;

    for (size_t i = from; i <= to && !has_twins; i++)
        has_twins = twins_end_at(index->file, unit, i);
    for (size_t i = MAX(from, 1); i <= to && i < unit->row_count; i++) {
        struct row row = row_of(unit, i - 1);
        u64 end = row_of(unit, i).address;

        if (row.is_end || end <= row.address || unit_at(index, row.address) != unit)
            continue;
        if (has_twins && dwarf_lines_at(index->file, row.address, lines))
            row.line = (struct source_line){"", lines[0].file, lines[0].line};
        source_add_row(rows, MAX(row.address, first), MIN(end - 1, last) + 1, &row.line);
    }
}

void dwarf_read_rows(struct elf_file *file, struct source_table *rows)
{
    struct dwarf_index *index = dwarf_index_of(file, DWARF_FOR_NAMES);

    for (size_t i = 0; i < index->units.count; i++)
        add_rows(index, index->units.items[i], 0, UINT64_MAX, rows);
}

bool dwarf_read_rows_of(struct elf_file *file, const struct symbol *function,
                        struct source_table *rows)
{
    struct dwarf_index *index = dwarf_index_of(file, DWARF_FOR_NAMES);
    struct unit *unit = function->size ? unit_at(index, function->start) : NULL;

    if (unit)
        add_rows(index, unit, function->start, function->start + function->size - 1, rows);
    return unit;
}

static void collect_edges(const struct unit *unit, Dwarf_Die scope, unsigned depth,
                          address_list *edges)
{
    Dwarf_Die die;

    if (depth == MAX_SCOPE_DEPTH || dwarf_child(&scope, &die))
        return;
    do {
        int tag = dwarf_tag(&die);

        for (struct range_cursor range = {0};
             tag == DW_TAG_inlined_subroutine && unit_next_range(unit, &die, &range);) {
            *array_push(edges) = range.start;
            *array_push(edges) = range.end;
        }
        if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block)
            collect_edges(unit, die, depth + 1, edges);
    } while (!dwarf_siblingof(&die, &die));
}

bool dwarf_read_edges(struct elf_file *file, u64 address, address_list *edges)
{
    struct dwarf_index *index = dwarf_index_of(file, DWARF_FOR_NAMES);
    struct unit *unit = unit_at(index, address);
    const struct die_range *function = unit ? unit_function_at(index, unit, address) : NULL;

    if (function)
        collect_edges(unit, function->die, 0, edges);
    return unit;
}

const char *dwarf_directory_at(struct elf_file *file, u64 address)
{
    struct unit *unit = unit_at(dwarf_index_of(file, DWARF_FOR_NAMES), address);
    Dwarf_Attribute attribute;

    if (!unit)
        return "";
    return dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute)) ?: "";
}
