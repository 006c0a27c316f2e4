/* What we know of one ELF file, in a form that an ELF file or a trace can fill. */
#pragma once

#include "host/util/memory.h"

#define MAX_INLINE_DEPTH 64

struct segment {
    u64 address, offset, file_size, memory_size;
    bool executable;
    struct bytes code; /* of an executable one, where we have it */
};

struct symbol {
    u64 start, size;
    const char *name; /* as in the file; "" for a function known only by its unwind entry */
};

typedef ARRAY(struct symbol) symbol_table; /* sorted, and no two overlap */

struct source_line {
    const char *inlined; /* the function's name as in the file; "" for the real function */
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

struct object_tables {
    struct bytes build_id;
    ARRAY(struct segment) segments;
    symbol_table functions, variables;
    struct source_table sampled; /* from a trace: the addresses in its stacks */
    struct source_table rows;    /* from a trace with PT: all other code, without inlined frames */
};

const struct symbol *symbol_find(const symbol_table *table, u64 address);
const struct source_range *source_find(const struct source_table *table, u64 address);
const struct segment *segment_find(const struct object_tables *tables, u64 address);

void object_tables_release(struct object_tables *tables);
