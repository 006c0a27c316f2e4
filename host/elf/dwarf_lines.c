#include "host/elf/dwarf_lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "lib/string.h"

#define MAX_SCOPE_DEPTH 256

/* Some code of a compilation unit or of a function. */
struct die_range {
    u64 start, size;
    Dwarf_Die die;
};

typedef ARRAY(struct die_range) code_ranges;

/* Our own index, since clang and Go write no .debug_aranges. */
struct dwarf_index {
    Dwarf *dwarf; /* NULL if there is none */
    ARRAY(Dwarf_Die) units;
    code_ranges unit_ranges;
    struct map functions_of_unit; /* code_ranges, made when the unit is first asked about */
};

static void add_ranges(code_ranges *ranges, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;

    /* The linker moves what it discards to address 0 or 1. */
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        if (start > 1 && end > start)
            *array_push(ranges) = (struct die_range){start, end - start, *die};
    }
}

static const struct die_range *find_range(const code_ranges *ranges, u64 address)
{
    return range_find(ranges->items, ranges->count, sizeof(*ranges->items), address);
}

/* libdw inflates every section that it knows before it reads any, and that is most of its time. */
static void hide_unused_sections(const struct elf_file *file)
{
    static const char *const unused[] = {".debug_loc",   ".debug_loclists", ".debug_macro",
                                         ".debug_frame", ".debug_aranges",  ".debug_pubnames"};
    GElf_Shdr header;

    for (size_t i = 0; i < ARRAY_SIZE(unused); i++) {
        Elf_Scn *section = elf_file_section(file, unused[i], &header);

        header.sh_type = SHT_NOBITS;
        if (section)
            gelf_update_shdr(section, &header);
    }
}

static Dwarf *begin_dwarf(const struct elf_file *file)
{
    GElf_Shdr header;

    if (!file || (!elf_file_section(file, ".debug_info", &header) &&
                  !elf_file_section(file, ".zdebug_info", &header)))
        return NULL;
    hide_unused_sections(file);
    return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

static struct dwarf_index *index_of(struct elf_file *file)
{
    if (file->dwarf)
        return file->dwarf;

    struct dwarf_index *index = file->dwarf = xcalloc(1, sizeof(*index));
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    u8 type;

    index->dwarf = begin_dwarf(file);
    if (!index->dwarf)
        index->dwarf = begin_dwarf(elf_file_debug(file));
    while (index->dwarf && !dwarf_get_units(index->dwarf, unit, &unit, NULL, &type, &die, NULL)) {
        if (type == DW_UT_compile || type == DW_UT_skeleton) {
            *array_push(&index->units) = die;
            add_ranges(&index->unit_ranges, &die);
        }
    }
    ranges_sort(&index->unit_ranges);
    return index;
}

/* Functions nest in namespaces, in types, and in one another (lambdas, OpenMP regions). */
static void collect_functions(code_ranges *functions, Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die die;

    if (depth == MAX_SCOPE_DEPTH || dwarf_child(parent, &die))
        return;
    do {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_subprogram)
            add_ranges(functions, &die);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
            tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
            tag == DW_TAG_enumeration_type || tag == DW_TAG_lexical_block)
            collect_functions(functions, &die, depth + 1);
    } while (!dwarf_siblingof(&die, &die));
}

static const code_ranges *functions_of(struct dwarf_index *index, Dwarf_Die *unit)
{
    union map_value *slot = map_slot(&index->functions_of_unit, dwarf_dieoffset(unit), 0);

    if (!slot->pointer) {
        code_ranges *functions = slot->pointer = xcalloc(1, sizeof(*functions));

        collect_functions(functions, unit, 0);
        ranges_sort(functions);
    }
    return slot->pointer;
}

/* Moves `scope` to its block or inlined call that holds `address`. */
static bool enter_scope(Dwarf_Die *scope, u64 address)
{
    Dwarf_Die die;

    if (dwarf_child(scope, &die))
        return false;
    do {
        int tag = dwarf_tag(&die);

        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(&die, address) > 0) {
            *scope = die;
            return true;
        }
    } while (!dwarf_siblingof(&die, &die));
    return false;
}

/* Outermost first. */
static size_t find_inlined_calls(const code_ranges *functions, u64 address, Dwarf_Die *calls)
{
    const struct die_range *function = find_range(functions, address);
    size_t count = 0;

    if (!function)
        return 0;

    Dwarf_Die scope = function->die;
    while (count < MAX_INLINE_DEPTH - 1 && enter_scope(&scope, address)) {
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            calls[count++] = scope;
    }
    return count;
}

static const char *name_of_call(Dwarf_Die *call)
{
    static const unsigned sources[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    Dwarf_Attribute attribute;

    for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
        const char *name = dwarf_formstring(dwarf_attr_integrate(call, sources[i], &attribute));

        /* In C, a linkage name is an alias such as __GI_strlen: the plain name says more. */
        if (name && *name &&
            (sources[i] == DW_AT_name || name[0] != '_' || name[1] == 'Z' || name[1] == 'R'))
            return name;
    }
    return "[unknown]";
}

static u64 number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;

    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? 0 : number;
}

static struct source_line site_of_call(Dwarf_Die *unit, Dwarf_Die *call)
{
    Dwarf_Files *files;
    const char *file = NULL;

    if (!dwarf_getsrcfiles(unit, &files, NULL))
        file = dwarf_filesrc(files, number_of(call, DW_AT_call_file), NULL, NULL);
    return (struct source_line){"", file ? file : "", (u32)number_of(call, DW_AT_call_line)};
}

static struct source_line line_of_row(Dwarf_Line *row)
{
    const char *file = dwarf_linesrc(row, NULL, NULL);
    int line = 0;

    dwarf_lineno(row, &line);
    return (struct source_line){"", file ? file : "", (u32)line};
}

size_t dwarf_lines_at(struct elf_file *file, u64 address,
                      struct source_line lines[MAX_INLINE_DEPTH])
{
    struct dwarf_index *index = index_of(file);
    const struct die_range *range = find_range(&index->unit_ranges, address);

    if (!range)
        return 0;

    Dwarf_Die unit = range->die, calls[MAX_INLINE_DEPTH];
    size_t count = find_inlined_calls(functions_of(index, &unit), address, calls);

    lines[0] = line_of_row(dwarf_getsrc_die(&unit, address));
    for (size_t i = 0; i < count; i++) {
        Dwarf_Die *call = &calls[count - 1 - i];

        lines[i].inlined = name_of_call(call);
        lines[i + 1] = site_of_call(&unit, call);
    }
    return count + 1;
}

static void add_row(struct source_table *rows, u64 start, u64 end, const struct source_line *line)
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

/* libdw has sorted them by address. */
static size_t count_rows_up_to(Dwarf_Lines *table, size_t count, u64 address)
{
    size_t low = 0;

    while (low < count) {
        size_t middle = low + (count - low) / 2;
        Dwarf_Addr start;

        if (!dwarf_lineaddr(dwarf_onesrcline(table, middle), &start) && start <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static void read_unit_rows(struct dwarf_index *index, Dwarf_Die *unit, u64 first, u64 last,
                           struct source_table *rows)
{
    Dwarf_Lines *table;
    size_t count;

    if (dwarf_getsrclines(unit, &table, &count))
        return;

    size_t from = count_rows_up_to(table, count, first), to = count_rows_up_to(table, count, last);
    for (size_t i = MAX(from, 1); i <= to && i < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(table, i - 1);
        Dwarf_Addr start, end;
        bool is_end;

        if (dwarf_lineendsequence(row, &is_end) || is_end || dwarf_lineaddr(row, &start) ||
            dwarf_lineaddr(dwarf_onesrcline(table, i), &end) || end <= start)
            continue;

        const struct die_range *owner = find_range(&index->unit_ranges, start);
        struct source_line line = line_of_row(row);
        if (owner && owner->die.addr == unit->addr)
            add_row(rows, MAX(start, first), MIN(end - 1, last) + 1, &line);
    }
}

void dwarf_read_rows(struct elf_file *file, struct source_table *rows)
{
    struct dwarf_index *index = index_of(file);

    for (size_t i = 0; i < index->units.count; i++)
        read_unit_rows(index, &index->units.items[i], 0, UINT64_MAX, rows);
    ranges_sort(&rows->ranges);
}

static bool find_unit(struct elf_file *file, u64 address, Dwarf_Die *unit)
{
    const struct die_range *range = find_range(&index_of(file)->unit_ranges, address);

    if (range)
        *unit = range->die;
    return range;
}

void dwarf_read_rows_of(struct elf_file *file, const struct symbol *function,
                        struct source_table *rows)
{
    Dwarf_Die unit;

    if (function->size && find_unit(file, function->start, &unit))
        read_unit_rows(index_of(file), &unit, function->start, function->start + function->size - 1,
                       rows);
}

/* The addresses at which an inlined call begins or ends. */
struct edges {
    const struct symbol *function;
    ARRAY(u64) addresses;
};

static void collect_edges(struct edges *edges, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Addr base, ends[2];
    Dwarf_Die die;

    if (depth == MAX_SCOPE_DEPTH || dwarf_child(scope, &die))
        return;
    do {
        int tag = dwarf_tag(&die);

        for (ptrdiff_t at = 0; tag == DW_TAG_inlined_subroutine &&
                               (at = dwarf_ranges(&die, at, &base, &ends[0], &ends[1])) > 0;) {
            for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
                if (ends[i] - edges->function->start <= edges->function->size)
                    *array_push(&edges->addresses) = ends[i];
            }
        }
        if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block)
            collect_edges(edges, &die, depth + 1);
    } while (!dwarf_siblingof(&die, &die));
}

void dwarf_read_inlined(struct elf_file *file, const struct symbol *function,
                        struct source_table *inlined)
{
    struct edges edges = {.function = function};
    Dwarf_Die unit;

    if (!find_unit(file, function->start, &unit))
        return;

    const struct die_range *range =
        find_range(functions_of(index_of(file), &unit), function->start);
    if (!range)
        return;

    Dwarf_Die scope = range->die;
    collect_edges(&edges, &scope, 0);
    array_sort(&edges.addresses, range_compare);
    for (size_t i = 1; i < edges.addresses.count; i++) {
        u64 start = edges.addresses.items[i - 1], size = edges.addresses.items[i] - start;
        struct source_line lines[MAX_INLINE_DEPTH];
        size_t count = size ? dwarf_lines_at(file, start, lines) : 0;

        if (count < 2)
            continue;
        for (size_t j = count - 1; j; j--)
            lines[j].inlined = lines[j - 1].inlined;
        source_add(inlined, start, size, lines + 1, count - 1);
    }
    free(edges.addresses.items);
}

const char *dwarf_directory_at(struct elf_file *file, u64 address)
{
    Dwarf_Attribute attribute;
    Dwarf_Die unit;

    if (!find_unit(file, address, &unit))
        return "";
    return dwarf_formstring(dwarf_attr_integrate(&unit, DW_AT_comp_dir, &attribute)) ?: "";
}

void dwarf_index_close(struct dwarf_index *index)
{
    if (!index)
        return;
    map_release_arrays(&index->functions_of_unit);
    free(index->unit_ranges.items);
    free(index->units.items);
    dwarf_end(index->dwarf);
    free(index);
}
