/* Compiles a file's call frame information into the table that the kernel unwinds with. */
#pragma once

#include "host/util/memory.h"

struct cfi_debug_finder {
    /* The separate debug file, or no bytes. Called only if the file's own rules fall short. */
    struct bytes (*find)(void *context);
    void *context;
};

/*
 * Appends the table (lib/unwind/table.h) for the whole of `elf_file`. A file whose unwind data is
 * absent or damaged still gets a valid table. `debug` may be NULL.
 * Returns false, and appends nothing, if the file is no x86-64 ELF.
 */
bool cfi_compile(struct bytes elf_file, const struct cfi_debug_finder *debug, struct buffer *table);
