/* A file's bytes, in pages that mappings can share. A missing page reads as zeros. */
#pragma once

#include "lib/types.h"

#define MAX_CONTENT_SIZE (256 * GIB)

struct content {
    u64 size;
    u64 *pages; /* physical addresses, or 0 */
    size_t capacity;
    u32 users; /* names, open files and mappings */
    bool written;
};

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

/* These take NULL. When the last user goes, so do the pages. */
void content_hold(struct content *content);
void content_release(struct content *content);
