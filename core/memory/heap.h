/* Objects of any size, for the length of a job at most. Not for the NMI handler. */
#pragma once

#include "core/memory/pages.h"

/* Zeroed, and aligned to its size rounded up to a power of two. NULL on failure. */
void *heap_alloc(size_t size);
void heap_free(void *object);

/* A larger object with the same first `old_size` bytes. On failure, NULL, and the old one stays. */
void *heap_grow(void *object, size_t old_size, size_t new_size);

/* A copy with a NUL after it. */
char *heap_copy_text(struct bytes text);

/*
 * False once only the kernel's reserve is left. Test it before keeping something for the program.
 */
bool heap_has_plenty(void);

/* Gives back the empty pages that it keeps at hand. */
void heap_trim(void);
