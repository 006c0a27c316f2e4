/* An ELF file on this machine, with its separate debug file where one is installed. */
#pragma once

#include <gelf.h>

#include "host/elf/symbols.h"
#include "host/util/pool.h"

struct elf_file {
    struct bytes content;
    Elf *elf; /* NULL if the content is no ELF */

    struct elf_file *debug;
    bool debug_tried;
    const char *path; /* NULL for one made from bytes */
    struct dwarf_index *dwarf;
    struct pool pool;
};

/* NULL unless it is a regular file that can be read. */
struct elf_file *elf_file_open(const char *path);
struct elf_file *elf_file_of_bytes(struct bytes content);
void elf_file_close(struct elf_file *file);

struct bytes elf_file_build_id(const struct elf_file *file);

/* NULL where there is no such section, or it has no bytes in this file. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* Found on this machine's disk, by build id or debug link; or NULL. `file` owns it. */
struct elf_file *elf_file_debug(struct elf_file *file);

/* Fills all but the source tables. They point into `file`. */
void elf_file_read_tables(struct elf_file *file, struct object_tables *tables);
