/* The part of the heap that works over any heap_alloc() and heap_free(). */
#include "core/memory/heap.h"
#include "lib/string.h"

void *heap_grow(void *object, size_t old_size, size_t new_size)
{
    void *larger = heap_alloc(new_size);

    if (larger && object) {
        memcpy(larger, object, old_size);
        heap_free(object);
    }
    return larger;
}

char *heap_copy_text(struct bytes text)
{
    char *copy = heap_alloc(text.size + 1);

    if (copy && text.size)
        memcpy(copy, text.data, text.size);
    return copy;
}
