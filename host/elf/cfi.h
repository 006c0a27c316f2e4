/* Compiles a file's call frame information into the table that the kernel unwinds with. */
#pragma once

#include "host/util/memory.h"

/*
 * Appends the table (lib/unwind/table.h) for the whole of `elf_file`. A file whose unwind data is
 * absent or damaged still gets a valid table, with no rule for that code.
 * Returns false, and appends nothing, if the file is no x86-64 ELF.
 */
bool cfi_compile(struct bytes elf_file, struct buffer *table);
