/* The layout of the function table of Go 1.18 and later, which gives both names and unwind rules.
 */
#pragma once

#include "lib/string.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

struct go_header {
    u32 magic;
    u8 padding[2], instruction_unit, pointer_size;
    u64 function_count, file_count;
    u64 text_address;                                 /* or 0, if left to the loader */
    u64 names, units, files, value_tables, functions; /* offsets from the header */
};

/* Offsets in a function's record. */
#define FUNCTION_NAME        4
#define FUNCTION_SP_DELTAS   16
#define FUNCTION_FILES       20
#define FUNCTION_LINES       24
#define FUNCTION_TABLE_COUNT 28
#define FUNCTION_FIRST_FILE  32
#define FUNCTION_FLAGS_1_18  37
#define FUNCTION_FLAGS_1_20  41

static inline bool go_read_header(struct bytes table, struct go_header *header)
{
    if (table.size < sizeof(*header))
        return false;
    memcpy(header, table.data, sizeof(*header));
    return (header->magic == MAGIC_GO_1_18 || header->magic == MAGIC_GO_1_20) &&
           header->instruction_unit == 1 && header->pointer_size == sizeof(u64);
}

/* A C linker merges the table of a position-independent program into other data. Empty if none. */
static inline struct bytes go_table_within(struct bytes data, struct go_header *header)
{
    for (size_t at = 0; at < data.size; at += sizeof(u64)) {
        struct bytes rest = {data.data + at, data.size - at};

        if (go_read_header(rest, header))
            return rest;
    }
    return (struct bytes){0};
}
