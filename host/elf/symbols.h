/*
 * What we know of one ELF file, in a form that the file or a trace can fill. Names are raw from a
 * file and demangled from a trace, and in neither case safe to print: see object.h.
 */
#pragma once

#include "host/elf/data_type.h"
#include "host/util/hash.h"
#include "host/util/sort.h"

#define MAX_INLINE_DEPTH 64
#define MAX_SEGMENTS     64

struct segment {
    u64 address, offset, file_size, memory_size;
    bool executable;
    struct bytes code; /* of an executable one, where we have it */
};

struct symbol {
    u64 start, size;
    const char *name; /* "" for a function known only by its unwind entry */
};

typedef ARRAY(struct symbol) symbol_table; /* sorted, and no two overlap */

typedef ARRAY(u64) address_list;

struct source_line {
    const char *inlined; /* the function's name; "" for the real function */
    const char *file;    /* "" where unknown */
    u32 line;
};

/* A range of code with its lines: one for each inlined frame, and last the real function's. */
struct source_range {
    u64 start, size;
    u32 first_line, line_count;
};

struct source_table {
    ARRAY(struct source_range) ranges; /* sorted */
    ARRAY(struct source_line) lines;
};

struct code_excerpt {
    u64 start, size;
    const u8 *code;
};

/* A source file as it was when the trace was made. */
struct source_file {
    const char *name; /* as the lines have it, made safe to print */
    const char *path; /* where it was found */
    struct content_hash hash;
    bool is_newer; /* than the ELF file, so it may have been edited since the build */
};

/* What a trace adds, so that its functions can be listed instruction by instruction. */
struct listing_tables {
    bool are_present;
    ARRAY(struct code_excerpt) excerpts; /* sorted; only where the segments have no code */
    symbol_table targets;                /* the functions and variables that those refer to */
    struct source_table inlined;         /* each line is an inlined function and its call */
    ARRAY(struct source_file) sources;
};

struct object_tables {
    struct bytes build_id;
    ARRAY(struct segment) segments;
    symbol_table functions, variables;
    struct source_table sampled; /* from a trace: the addresses in its stacks */
    struct source_table rows;    /* from a trace: the rest of its code, without inlined frames */
    struct listing_tables listing;
    struct type_findings types;
};

/* For any array whose entries begin with a u64 start and a u64 size. */
const void *range_find(const void *entries, size_t count, size_t entry_size, u64 address);
int range_compare(const void *one, const void *other);

#define ranges_sort(array) array_sort(array, range_compare)

const struct symbol *symbol_find(const symbol_table *table, u64 address);
const struct source_range *source_find(const struct source_table *table, u64 address);
const struct segment *segment_find(const struct object_tables *tables, u64 address);
const struct segment *first_code_segment(const struct object_tables *tables);

void source_add(struct source_table *table, u64 start, u64 size, const struct source_line *lines,
                size_t count);

/* One line, which lengthens the last range if that has the same. */
void source_add_row(struct source_table *rows, u64 start, u64 end, const struct source_line *line);

void object_tables_release(struct object_tables *tables);
