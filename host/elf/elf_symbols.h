/* Names for an ELF file's code and data, from every source that it has. */
#pragma once

#include "host/elf/elf_file.h"

typedef ARRAY(const char *) other_names;

/* Fills `functions` and `variables`, and the file's `other_names`. */
void elf_read_symbols(struct elf_file *file, struct object_tables *tables);

/* Appends entries named like "puts@plt", in no order. `indirect` has the IFUNC symbols, sorted. */
void elf_read_plt(struct elf_file *file, const symbol_table *indirect, symbol_table *entries);
