/* Finds and reads the source files that debug information names. */
#pragma once

#include "host/elf/elf_file.h"

/* False unless it is a regular file of a plausible size. unmap_file() releases the content. */
bool source_file_read(const char *path, struct bytes *content);

/*
 * Looks for the file that the lines at `address` call `name`: from where the compiler ran, and then
 * from here. False if it is in neither place. The path belongs to `file`.
 */
bool source_file_find(struct elf_file *file, u64 address, const char *name,
                      struct source_file *found);
