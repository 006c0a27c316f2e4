/* Which variable lies where, from DWARF. The file owns the types. */
#pragma once

#include "host/elf/data_type.h"
#include "host/elf/elf_file.h"

/* Registers go by DWARF's numbers. */
struct spot {
    unsigned base;
    bool is_in_memory; /* at `offset` from the register; else in it */
    s64 offset;
};

/* Of the global or static variable that starts at `address`: what it is made of, or points to. */
const struct data_type *dwarf_record_at(struct elf_file *file, u64 address);
const struct data_type *dwarf_record_behind_global(struct elf_file *file, u64 address);

/* What a local variable points to that is at `spot` while the code is at `pc`. */
const struct data_type *dwarf_record_behind_local(struct elf_file *file, u64 pc, struct spot spot);

/* What the result of the function that holds `pc` points to. */
const struct data_type *dwarf_record_returned(struct elf_file *file, u64 pc);

/* The same for the `allocate` of a C++ allocator, where that holds `pc`, inlined or not. */
const struct data_type *dwarf_record_allocated(struct elf_file *file, u64 pc);

/* The class of the C++ method or constructor that holds `pc`. */
const struct data_type *dwarf_record_of_method(struct elf_file *file, u64 pc);
