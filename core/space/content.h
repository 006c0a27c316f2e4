/* A file's bytes, in pages that mappings can share. A missing page reads as zeros. */
#pragma once

#include "lib/unwind/table.h"

#define MAX_CONTENT_SIZE (256 * GIB)
#define HASH_SIZE        16

struct content {
    u64 size;
    u64 *pages; /* physical addresses, or 0 */
    size_t capacity;
    u32 users;      /* names, open files, mappings and calls under way */
    u32 area_count; /* how many of those are mappings */
    bool written;
    void (*destroy)(struct content *content); /* frees what it is part of; may be NULL */

    /* What the host said of it. */
    bool has_hash;
    u8 hash[HASH_SIZE];
    u8 *unwind_memory; /* from pages_alloc() */
    u64 unwind_size;
    const struct unwind_table *unwind_table;
};

/* One on its own, with one user. NULL if there is no memory. */
struct content *content_create(u64 size);

/* These two describe the host's content, so they give nothing once the program has written. */
struct bytes content_hash(const struct content *content);
const struct unwind_table *content_unwind_table(const struct content *content);

/* 0 for a hole. */
u64 content_find_page(const struct content *content, u64 offset);

/* How many bytes from `offset` on have no page. */
u64 content_hole_at(const struct content *content, u64 offset);

/* Fills a hole with a zeroed page. 0 if there is no memory. */
u64 content_make_page(struct content *content, u64 offset);

/* Grows the content as needed. False if there is no memory. */
bool content_write(struct content *content, u64 offset, struct bytes data);

/* The bytes from `offset` to the end of its page or of the content; empty at the end. */
struct bytes content_piece(const struct content *content, u64 offset);

/* False if the content is too short. */
bool content_read(const struct content *content, u64 offset, void *to, size_t size);

/* `from` must hold the whole range. Returns less than `size` if there is no memory. */
u64 content_copy(struct content *to, u64 to_offset, const struct content *from, u64 from_offset,
                 u64 size);
void content_resize(struct content *content, u64 size);

/* These take NULL. When the last user goes, so does the content. */
void content_hold(struct content *content);
void content_release(struct content *content);
