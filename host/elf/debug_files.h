/*
 * The other files that hold a file's names, looked for where gdb looks. Each function gives NULL if
 * there is none, and `file` owns the result. One that is named, but is missing or from another
 * build, is that file's `problem`. elf_file_debug() is here too.
 */
#pragma once

#include "host/elf/elf_file.h"

typedef ARRAY(const char *) path_list;

/* What dwz moved out of the DWARF in `holder`, which is `file` or its debug file. */
struct elf_file *debug_file_shared(struct elf_file *file, struct elf_file *holder);

/* The symbols that .dynsym lacks, from .gnu_debugdata. */
struct elf_file *debug_file_mini(struct elf_file *file);

/* FILE.dwp */
struct elf_file *debug_file_package(struct elf_file *file);

/* Where a .dwo may be. `folder` is the compiler's, or NULL. The caller frees the items. */
path_list debug_file_split_paths(struct elf_file *file, const char *folder, const char *name);
