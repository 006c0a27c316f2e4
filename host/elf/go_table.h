/*
 * The table that Go 1.18 and later keeps for its own tracebacks, the pclntab. Stripping leaves it,
 * and it has every function's name, lines and inlined calls. The strings belong to the file.
 */
#pragma once

#include "host/elf/elf_file.h"

/* The table itself, or no bytes; and the address that its functions are counted from, or 0. */
struct bytes go_table_bytes(struct elf_file *file, u64 *text_address);

/* Appends the functions, if the file has a table. */
void go_read_functions(struct elf_file *file, symbol_table *functions);

/* As in dwarf_lines.h. */
size_t go_lines_at(struct elf_file *file, u64 address, struct source_line lines[MAX_INLINE_DEPTH]);
void go_read_rows_of(struct elf_file *file, u64 address, struct source_table *rows);
void go_read_edges(struct elf_file *file, u64 address, address_list *edges);
void go_read_rows(struct elf_file *file, struct source_table *rows);
