#include "host/elf/dwarf_index.h"

#include <dwarf.h>

bool unit_next_range(const struct unit *unit, Dwarf_Die *die, struct range_cursor *range)
{
    if (unit->split)
        range->at = split_unit_ranges(unit->split, die, range->at, &range->base, &range->start,
                                      &range->end);
    else
        range->at = dwarf_ranges(die, range->at, &range->base, &range->start, &range->end);
    return range->at > 0;
}

static void add_ranges(code_ranges *ranges, const struct unit *unit, Dwarf_Die *die)
{
    /* The linker moves what it discards to address 0 or 1. */
    for (struct range_cursor range = {0}; unit_next_range(unit, die, &range);) {
        if (range.start > 1 && range.end > range.start)
            *array_push(ranges) = (struct die_range){range.start, range.end - range.start, *die};
    }
}

static const struct die_range *find_range(const code_ranges *ranges, u64 address)
{
    return range_find(ranges->items, ranges->count, sizeof(*ranges->items), address);
}

static void complain_of_libdw(struct dwarf_index *index)
{
    elf_file_complain(index->file, "its DWARF is damaged or too new (libdw says: %s)",
                      dwarf_errmsg(-1));
}

static void add_unit(struct dwarf_index *index, Dwarf_Die *die)
{
    int tag = dwarf_tag(die);

    if (tag == DW_TAG_invalid)
        complain_of_libdw(index);
    if (tag != DW_TAG_compile_unit && tag != DW_TAG_skeleton_unit)
        return;

    struct unit *unit = *array_push(&index->units) = pool_alloc(&index->file->pool, sizeof(*unit));
    unit->die = *die;
    map_slot(&index->units_by_die, (uintptr_t)die->addr, 0)->pointer = unit;
    add_ranges(&index->unit_ranges, unit, die);
}

struct dwarf_index *dwarf_index_of(struct elf_file *file, enum dwarf_use use)
{
    if (file->indexes[use])
        return file->indexes[use];

    struct dwarf_index *index = file->indexes[use] = xcalloc(1, sizeof(*index));
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;

    index->file = file;
    index->dwarf = elf_file_dwarf(file, use);
    for (int status = !index->dwarf; !status;) {
        status = dwarf_get_units(index->dwarf, unit, &unit, NULL, NULL, &die, NULL);
        if (!status)
            add_unit(index, &die);
        else if (status < 0)
            complain_of_libdw(index);
    }
    ranges_sort(&index->unit_ranges);
    return index;
}

struct unit *unit_at(const struct dwarf_index *index, u64 address)
{
    const struct die_range *range = find_range(&index->unit_ranges, address);

    return range ? map_get(&index->units_by_die, (uintptr_t)range->die.addr, 0).pointer : NULL;
}

/* Functions nest in namespaces, in types, and in one another (lambdas, OpenMP regions). */
static void collect_functions(struct unit *unit, Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die die;

    if (depth == MAX_SCOPE_DEPTH || dwarf_child(parent, &die))
        return;
    do {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_subprogram)
            add_ranges(&unit->functions, unit, &die);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
            tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
            tag == DW_TAG_enumeration_type || tag == DW_TAG_lexical_block)
            collect_functions(unit, &die, depth + 1);
    } while (!dwarf_siblingof(&die, &die));
}

void unit_read_functions(struct dwarf_index *index, struct unit *unit)
{
    const struct elf_file *file = index->file;

    if (unit->has_functions)
        return;
    unit->has_functions = true;
    unit->split = split_unit_open(index->file, &unit->die);
    collect_functions(unit, unit->split ? &unit->split->die : &unit->die, 0);
    ranges_sort(&unit->functions);
    for (size_t i = 0; i < unit->functions.count; i++) {
        struct die_range *function = &unit->functions.items[i];
        const struct symbol *symbol = symbol_find(&file->functions, function->start);

        if (symbol && symbol->start == function->start &&
            !map_get(&file->other_names, symbol->start, 0).pointer)
            dwarf_names_learn_symbol(&index->names, &function->die, symbol->name);
    }
}

const struct die_range *unit_function_at(struct dwarf_index *index, struct unit *unit, u64 address)
{
    unit_read_functions(index, unit);
    return find_range(&unit->functions, address);
}

static bool holds_address(const struct unit *unit, Dwarf_Die *die, u64 address)
{
    for (struct range_cursor range = {0}; unit_next_range(unit, die, &range);) {
        if (range.start <= address && address < range.end)
            return true;
    }
    return false;
}

bool unit_enter_scope(const struct unit *unit, Dwarf_Die *scope, u64 address)
{
    Dwarf_Die die;

    if (dwarf_child(scope, &die))
        return false;
    do {
        int tag = dwarf_tag(&die);

        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            holds_address(unit, &die, address)) {
            *scope = die;
            return true;
        }
    } while (!dwarf_siblingof(&die, &die));
    return false;
}

u64 die_number(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;

    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? 0 : number;
}

/* By offset: libdw takes a skeleton that has children for a split unit, and denies it lines. */
void unit_read_rows(struct dwarf_index *index, struct unit *unit)
{
    Dwarf_CU *owner = unit->die.cu;
    Dwarf_Off next;

    if (!unit->has_rows && dwarf_hasattr(&unit->die, DW_AT_stmt_list) &&
        dwarf_next_lines(index->dwarf, die_number(&unit->die, DW_AT_stmt_list), &next, &owner,
                         &unit->files, NULL, &unit->rows, &unit->row_count))
        complain_of_libdw(index);
    unit->has_rows = true;
}

void dwarf_index_close(struct dwarf_index *index)
{
    if (!index)
        return;
    for (size_t i = 0; i < index->units.count; i++) {
        free(index->units.items[i]->functions.items);
        split_unit_close(index->units.items[i]->split);
    }
    dwarf_names_release(&index->names);
    free(index->units_by_die.entries);
    free(index->unit_ranges.items);
    free(index->units.items);
    free(index);
}
