/* A priority queue of pointers. It is inline, so that the comparison is too. */
#pragma once

#include "host/util/memory.h"

/* A zeroed one is empty, and items[0] comes first; free(heap.items) releases it. */
typedef ARRAY(void *) pointer_heap;

typedef bool heap_order(const void *earlier, const void *later);

static inline void heap_add(pointer_heap *heap, void *item, heap_order *precedes)
{
    size_t at = heap->count;

    (void)array_push(heap);
    for (; at && precedes(item, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = item;
}

static inline void *heap_take(pointer_heap *heap, heap_order *precedes)
{
    void **items = heap->items;
    size_t count = --heap->count, at = 0;
    void *first = items[0], *last = items[count];

    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count && precedes(items[child + 1], items[child]))
            child++;
        if (!precedes(items[child], last))
            break;
        items[at] = items[child];
    }
    items[at] = last;
    return first;
}
