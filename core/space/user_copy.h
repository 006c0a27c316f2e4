/*
 * The kernel never follows a pointer from the program. It goes through the page tables and the
 * direct map, so no address, however wild, can make it fault. All of this needs the kernel lock.
 */
#pragma once

#include "core/space/space.h"

/* False if the program could not make that access itself. */
bool copy_from_space(struct space *space, void *to, u64 from, size_t size);
bool copy_to_space(struct space *space, u64 to, const void *from, size_t size); /* NULL: zeros */

/* The rest is about the running thread's space. */
static inline bool copy_from_user(void *to, u64 from, size_t size)
{
    return copy_from_space(this_space(), to, from, size);
}

static inline bool copy_to_user(u64 to, const void *from, size_t size)
{
    return copy_to_space(this_space(), to, from, size);
}

static inline bool clear_user(u64 to, size_t size)
{
    return copy_to_user(to, NULL, size);
}

#define get_user(object, address) copy_from_user(object, address, sizeof(*(object)))
#define put_user(address, object) copy_to_user(address, object, sizeof(*(object)))

/* The text's length; `capacity` if it is too long, and then cut; or -1 if it is unreadable. */
s64 copy_text_from_user(char *to, u64 from, size_t capacity);
