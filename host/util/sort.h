/* Sorting an ARRAY, and searching a sorted one. */
#pragma once

#include <stdlib.h>

#include "host/util/memory.h"

/* qsort() must not be given the NULL of an empty array. */
#define array_sort(array, compare)                                                                 \
    ((array)->count                                                                                \
         ? qsort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), compare)     \
         : (void)0)

/* Of items that each begin with the time `since`, and are in its order: how many began by `time`.
 */
#define count_since(array, time)                                                                   \
    count_up_to((array)->items, (array)->count, sizeof(*(array)->items), time)

static inline size_t count_up_to(const void *items, size_t count, size_t item_size, u64 key)
{
    size_t low = 0;

    while (low < count) {
        size_t middle = low + (count - low) / 2;

        if (*(const u64 *)((const u8 *)items + middle * item_size) <= key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* Negative, zero or positive, for a comparison function. */
static inline int order_of(u64 first, u64 second)
{
    return (first > second) - (first < second);
}
