/* Many small allocations that are released together. */
#pragma once

#include <stdarg.h>

#include "host/util/map.h"
#include "host/util/memory.h"

/* A zeroed pool is empty. */
struct pool {
    ARRAY(void *) blocks;
    u8 *next;
    size_t left;
    struct map strings;
};

/* Zeroed, and aligned for any number or pointer. */
NEVER_NULL void *pool_alloc(struct pool *pool, size_t size);

struct bytes pool_bytes(struct pool *pool, struct bytes bytes);

/* A copy with a NUL after it. Equal strings get the same pointer. */
NEVER_NULL const char *pool_string(struct pool *pool, struct bytes bytes);

/* The same, made safe to print (text.h). */
NEVER_NULL const char *pool_text(struct pool *pool, struct bytes bytes);

NEVER_NULL PRINTF_LIKE(2, 3) const char *pool_printf(struct pool *pool, const char *format, ...);
NEVER_NULL PRINTF_LIKE(2, 0) const
    char *pool_vprintf(struct pool *pool, const char *format, va_list values);

void pool_release(struct pool *pool);
