/* Allocation that ends the command when memory runs out, and growable arrays. */
#pragma once

#include "lib/types.h"

#define NEVER_NULL __attribute__((returns_nonnull))

NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xrealloc(void *block, size_t count, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL PRINTF_LIKE(1, 2) char *xprintf(const char *format, ...);

/* A copy with a NUL after it. */
NEVER_NULL char *text_of_bytes(struct bytes bytes);

/* A zeroed ARRAY is empty; free(array.items) releases it. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

/* Appends a zeroed item and gives its address. Earlier items may move. */
#define array_push(array)                                                                          \
    ((array)->items = array_grow((array)->items, (array)->count, &(array)->capacity,               \
                                 sizeof(__typeof__(*(array)->items))),                             \
     &(array)->items[(array)->count++])

/* The same before the item at `index`, with no particular value. */
#define array_insert(array, index)                                                                 \
    ({                                                                                             \
        size_t at_ = (index), later_ = (array)->count - at_;                                       \
                                                                                                   \
        (void)array_push(array);                                                                   \
        __builtin_memmove(&(array)->items[at_ + 1], &(array)->items[at_],                          \
                          later_ * sizeof(__typeof__(*(array)->items)));                           \
        &(array)->items[at_];                                                                      \
    })

NEVER_NULL void *array_grow(void *items, size_t count, size_t *capacity, size_t item_size);

/* Growable bytes. A zeroed buffer is empty; free(buffer.data) releases it. */
struct buffer {
    u8 *data;
    size_t size, capacity;
};

/* Adds `size` bytes of no particular value and gives their address. */
NEVER_NULL u8 *buffer_extend(struct buffer *buffer, size_t size);
void buffer_append(struct buffer *buffer, const void *data, size_t size);

static inline struct bytes bytes_of_buffer(const struct buffer *buffer)
{
    return (struct bytes){buffer->data, buffer->size};
}
