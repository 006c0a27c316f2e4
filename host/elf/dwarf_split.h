/* The part of a compilation unit that -gsplit-dwarf leaves in a .dwo file, or in a .dwp. */
#pragma once

#include "host/elf/dwarf_view.h"

struct split_unit {
    Dwarf_Die die;
    struct dwarf_view *view;
    struct elf_file *own_file; /* NULL in a .dwp */

    struct bytes entries, range_lists;
    u64 base_address;
    Dwarf_Half version;
    u8 offset_size;
};

/* NULL for a unit that is whole, and for one whose other part is missing: that is a `problem`. */
struct split_unit *split_unit_open(struct elf_file *file, Dwarf_Die *skeleton);
void split_unit_close(struct split_unit *unit);

/* As dwarf_ranges(), which cannot see the skeleton that a split unit's ranges are relative to. */
ptrdiff_t split_unit_ranges(const struct split_unit *unit, Dwarf_Die *die, ptrdiff_t at,
                            Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end);
