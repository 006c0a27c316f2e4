/* Names for an ELF file's code and data, from every source that it has. */
#pragma once

#include "host/trace/elf_file.h"

/* Fills `functions` and `variables`. */
void elf_read_symbols(struct elf_file *file, struct object_tables *tables);

/* Each appends what it finds, in no order. */
void elf_read_plt(struct elf_file *file, symbol_table *entries);       /* named "puts@plt" */
void elf_read_fde_ranges(struct elf_file *file, symbol_table *ranges); /* named "" */
