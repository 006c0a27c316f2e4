/* What a file says of the source of its code, in DWARF or else in Go's table. It owns the strings.
 */
#pragma once

#include "host/elf/elf_file.h"

/* Fills `lines`, innermost first, and returns how many: 0 where there is no information. */
size_t elf_file_lines_at(struct elf_file *file, u64 address,
                         struct source_line lines[MAX_INLINE_DEPTH]);

/* The whole line table, one line a range. */
void elf_file_read_rows(struct elf_file *file, struct source_table *rows);

/* The same for one function's code. */
void elf_file_read_rows_of(struct elf_file *file, const struct symbol *function,
                           struct source_table *rows);

/* A range for each run of inlined code in it: the inlined functions and their calls, inside out. */
void elf_file_read_inlined(struct elf_file *file, const struct symbol *function,
                           struct source_table *inlined);

/*
 * The symbol's name, unless the debug information knows better: of functions that the linker has
 * folded into one, it describes only one; and it may name what has no symbol.
 */
const char *elf_file_symbol_name(struct elf_file *file, const struct symbol *symbol);

bool elf_file_has_source(struct elf_file *file);
