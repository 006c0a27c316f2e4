/* Raw deflate data (RFC 1951), which zlib writes on the host. */
#pragma once

#include "lib/types.h"

#define INFLATE_MAX_CODE_BITS 15

/* Indexed by the next `bits` bits of input: a symbol and the length of its code. */
struct huffman_table {
    unsigned bits;
    u16 entries[1 << INFLATE_MAX_CODE_BITS];
};

/* Scratch memory, too large for a kernel stack. */
struct inflate_tables {
    struct huffman_table symbols, distances;
};

/* Returns the size written, or 0 if the data is malformed or needs more than `capacity`. */
size_t inflate_bytes(struct inflate_tables *tables, struct bytes input, u8 *out, size_t capacity);
