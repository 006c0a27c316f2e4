#include "host/util/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host/util/log.h"

#define FIRST_CAPACITY 16

static void *checked(void *block)
{
    if (!block)
        fail("out of memory");
    return block;
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xrealloc(void *block, size_t count, size_t size)
{
    return checked(reallocarray(block, MAX(count, 1), MAX(size, 1)));
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}

char *xprintf(const char *format, ...)
{
    va_list values;
    char *text;

    va_start(values, format);
    int length = vasprintf(&text, format, values);
    va_end(values);
    return checked(length < 0 ? NULL : text);
}

char *text_of_bytes(struct bytes bytes)
{
    char *text = xcalloc(bytes.size + 1, 1);

    if (bytes.size)
        memcpy(text, bytes.data, bytes.size);
    return text;
}

void *array_grow(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count == *capacity) {
        *capacity = MAX(2 * count, FIRST_CAPACITY);
        items = xrealloc(items, *capacity, item_size);
    }
    memset((u8 *)items + count * item_size, 0, item_size);
    return items;
}

u8 *buffer_extend(struct buffer *buffer, size_t size)
{
    if (!buffer->data || size > buffer->capacity - buffer->size) {
        buffer->capacity = MAX(2 * buffer->capacity, buffer->size + size);
        buffer->data = xrealloc(buffer->data, buffer->capacity, 1);
    }
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    if (size)
        memcpy(buffer_extend(buffer, size), data, size);
}
