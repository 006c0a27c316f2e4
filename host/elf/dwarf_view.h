/*
 * libdw's handle on sections that we choose. It is never shown a file, since it would inflate
 * sections that nobody reads, fail on zstd and on a .dwp, and look for other files in too few
 * places.
 */
#pragma once

#include <elfutils/libdw.h>

#include "host/elf/elf_file.h"

struct dwarf_section {
    const char *name;
    struct bytes bytes; /* they must outlast the view; an empty section is left out */
};

struct dwarf_view {
    Dwarf *dwarf; /* NULL if the sections hold no DWARF */
    Elf *elf;
    struct buffer names;
    struct dwarf_view *shared; /* dwz's part, or NULL */
};

NEVER_NULL struct dwarf_view *dwarf_view_open(const struct elf_file *file,
                                              const struct dwarf_section *sections, size_t count);
void dwarf_view_close(struct dwarf_view *view);

enum dwarf_use {
    DWARF_FOR_NAMES,
    DWARF_WITH_LOCATIONS, /* of variables, which take as long again to inflate */
};

/* The file itself or its debug file, whichever has the DWARF; or NULL. */
struct elf_file *elf_file_dwarf_holder(struct elf_file *file);

/* That DWARF, joined with dwz's part; or NULL. `file` owns it. */
Dwarf *elf_file_dwarf(struct elf_file *file, enum dwarf_use use);
