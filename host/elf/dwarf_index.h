/* A file's compilation units and functions by address, since clang and Go write no .debug_aranges.
 */
#pragma once

#include "host/elf/dwarf_names.h"
#include "host/elf/dwarf_split.h"

#define MAX_SCOPE_DEPTH 256

/* Some code of a compilation unit or of a function. */
struct die_range {
    u64 start, size;
    Dwarf_Die die;
};

typedef ARRAY(struct die_range) code_ranges;

/* Each half is read when it is first asked for. */
struct unit {
    Dwarf_Die die;

    bool has_rows;
    Dwarf_Files *files;
    Dwarf_Lines *rows; /* by address */
    size_t row_count;

    bool has_functions;
    struct split_unit *split; /* or NULL */
    code_ranges functions;
};

struct dwarf_index {
    struct elf_file *file;
    Dwarf *dwarf; /* NULL if there is none */
    ARRAY(struct unit *) units;
    struct map units_by_die;
    code_ranges unit_ranges;
    struct dwarf_names names;
};

/* A zeroed one is before the first range. */
struct range_cursor {
    ptrdiff_t at;
    Dwarf_Addr base, start, end;
};

/* Made on first use, and owned by the file. */
NEVER_NULL struct dwarf_index *dwarf_index_of(struct elf_file *file, enum dwarf_use use);
void dwarf_index_close(struct dwarf_index *index);

/* Each gives NULL where there is none. */
struct unit *unit_at(const struct dwarf_index *index, u64 address);
const struct die_range *unit_function_at(struct dwarf_index *index, struct unit *unit, u64 address);

bool unit_next_range(const struct unit *unit, Dwarf_Die *die, struct range_cursor *range);

/* Moves `scope` to its block or inlined call that holds `address`. */
bool unit_enter_scope(const struct unit *unit, Dwarf_Die *scope, u64 address);

/* Fills `split` and `functions`. */
void unit_read_functions(struct dwarf_index *index, struct unit *unit);

/* Fills `files` and `rows`. */
void unit_read_rows(struct dwarf_index *index, struct unit *unit);

/* 0 if it has no such attribute. */
u64 die_number(Dwarf_Die *die, unsigned name);
