/* Source lines and inlined frames from DWARF, for elf_source.h. The strings belong to the file. */
#pragma once

#include "host/elf/elf_file.h"

/* Each gives 0, false or NULL where DWARF does not cover the code. */
size_t dwarf_lines_at(struct elf_file *file, u64 address,
                      struct source_line lines[MAX_INLINE_DEPTH]);
bool dwarf_read_rows_of(struct elf_file *file, const struct symbol *function,
                        struct source_table *rows);

/* The name of the real function there, as dwarf_names.h gives it. */
const char *dwarf_function_at(struct elf_file *file, u64 address);

/* Appends the addresses at which an inlined call in that function begins or ends. */
bool dwarf_read_edges(struct elf_file *file, u64 address, address_list *edges);

/* The whole line table, in no order. */
void dwarf_read_rows(struct elf_file *file, struct source_table *rows);

/* Where the compiler ran, which relative names of source files start from; "" where unknown. */
const char *dwarf_directory_at(struct elf_file *file, u64 address);
