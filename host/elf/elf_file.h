/* An ELF file on this machine, with its separate debug file where one is installed. */
#pragma once

#include <gelf.h>

#include "host/elf/symbols.h"
#include "host/util/pool.h"

struct elf_file {
    struct bytes content;
    Elf *elf; /* NULL if the content is no ELF */

    const char *path;    /* NULL for one made from bytes */
    const char *problem; /* the first reason why names that it has could not be read; or NULL */

    /* All this is filled on first use. */
    struct elf_file *debug, *shared, *mini, *package; /* see debug_files.h */
    bool debug_tried, shared_tried, mini_tried, package_tried, go_tried, globals_tried;
    struct dwarf_view *views[2];    /* by enum dwarf_use */
    struct dwarf_index *indexes[2]; /* likewise */
    struct go_table *go;
    symbol_table functions;    /* those of elf_file_read_tables(), whose caller owns them */
    struct map inflated;       /* see section_cache.h */
    struct map other_names;    /* an ARRAY of names for each address that has several */
    struct map types, globals; /* by their DIE; the DIEs of variables, by address */
    struct pool pool;
};

/* NULL unless it is a regular file that can be read. */
struct elf_file *elf_file_open(const char *path);
struct elf_file *elf_file_of_bytes(struct bytes content);
void elf_file_close(struct elf_file *file);

struct bytes elf_file_build_id(const struct elf_file *file);

/* NULL where there is no such section, or it has no bytes in this file. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* The next one of that name after `section`. */
Elf_Scn *elf_file_next_section(const struct elf_file *file, Elf_Scn *section, const char *name,
                               GElf_Shdr *header);

/* Inflated if need be. Empty if it is missing, and also if it is damaged, which is a `problem`. */
struct bytes elf_file_bytes_of(struct elf_file *file, Elf_Scn *section);

/* The same by name. ".debug_x" finds ".zdebug_x" too. */
struct bytes elf_file_section_bytes(struct elf_file *file, const char *name);

/* From `address` to the end of what its segment has in the file; or empty. */
struct bytes elf_file_bytes_at(const struct elf_file *file, u64 address);

bool elf_file_has_dwarf(const struct elf_file *file);

/* Sets `problem`, a clause such as "its .debug_line is damaged", unless there is one. */
PRINTF_LIKE(2, 3) void elf_file_complain(struct elf_file *file, const char *format, ...);

/* Found by build id, by debug link or through debuginfod; or NULL. `file` owns it. */
struct elf_file *elf_file_debug(struct elf_file *file);

/* Fills all but the source tables. They point into `file`. */
void elf_file_read_tables(struct elf_file *file, struct object_tables *tables);
