#include "host/util/pool.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host/util/log.h"
#include "host/util/text.h"

#define BLOCK_SIZE (64 * KIB)

static void *new_block(struct pool *pool, size_t size)
{
    void *block = xcalloc(1, size);

    *array_push(&pool->blocks) = block;
    return block;
}

void *pool_alloc(struct pool *pool, size_t size)
{
    size = align_up(MAX(size, 1), sizeof(u64));
    if (size > BLOCK_SIZE / 8)
        return new_block(pool, size);
    if (size > pool->left) {
        pool->next = new_block(pool, BLOCK_SIZE);
        pool->left = BLOCK_SIZE;
    }
    pool->next += size;
    pool->left -= size;
    return pool->next - size;
}

static void *terminated_copy(struct pool *pool, struct bytes bytes)
{
    void *copy = pool_alloc(pool, bytes.size + 1);

    return bytes.size ? memcpy(copy, bytes.data, bytes.size) : copy;
}

struct bytes pool_bytes(struct pool *pool, struct bytes bytes)
{
    return (struct bytes){terminated_copy(pool, bytes), bytes.size};
}

const char *pool_string(struct pool *pool, struct bytes bytes)
{
    union map_value *slot = map_slot_of_bytes(&pool->strings, bytes);

    if (!slot->pointer)
        slot->pointer = terminated_copy(pool, bytes);
    return slot->pointer;
}

const char *pool_text(struct pool *pool, struct bytes bytes)
{
    char *safe = text_made_safe(bytes);
    const char *kept = pool_string(pool, bytes_of_text(safe));

    free(safe);
    return kept;
}

const char *pool_vprintf(struct pool *pool, const char *format, va_list values)
{
    char *text;

    if (vasprintf(&text, format, values) < 0)
        fail("out of memory");

    const char *kept = pool_string(pool, bytes_of_text(text));
    free(text);
    return kept;
}

const char *pool_printf(struct pool *pool, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    const char *text = pool_vprintf(pool, format, values);
    va_end(values);
    return text;
}

void pool_release(struct pool *pool)
{
    for (size_t i = 0; i < pool->blocks.count; i++)
        free(pool->blocks.items[i]);
    free(pool->blocks.items);
    free(pool->strings.entries);
    *pool = (struct pool){0};
}
