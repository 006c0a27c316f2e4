/* Source lines and inlined frames from DWARF. The strings belong to the file. */
#pragma once

#include "host/elf/elf_file.h"

/* Fills `lines`, innermost first, and returns how many: 0 where there is no information. */
size_t dwarf_lines_at(struct elf_file *file, u64 address,
                      struct source_line lines[MAX_INLINE_DEPTH]);

/* The whole line table, one line a range. */
void dwarf_read_rows(struct elf_file *file, struct source_table *rows);

/* The same for one function's code. */
void dwarf_read_rows_of(struct elf_file *file, const struct symbol *function,
                        struct source_table *rows);

/* A range for each run of inlined code in it: the inlined functions and their calls, inside out. */
void dwarf_read_inlined(struct elf_file *file, const struct symbol *function,
                        struct source_table *inlined);

/* Where the compiler ran, which relative names of source files start from; "" where unknown. */
const char *dwarf_directory_at(struct elf_file *file, u64 address);

void dwarf_index_close(struct dwarf_index *index);
