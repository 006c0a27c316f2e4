/* Types from DWARF. The file owns what these give. */
#pragma once

#include <elfutils/libdw.h>

#include "host/elf/data_type.h"
#include "host/elf/elf_file.h"

/* The type of a variable or member, or what a function returns; NULL for void. */
const struct data_type *dwarf_type_of(struct elf_file *file, Dwarf_Die *die);

/* The same where that is a pointer or a reference: the record that it points to, or NULL. */
const struct data_type *dwarf_record_behind(struct elf_file *file, Dwarf_Die *die);
