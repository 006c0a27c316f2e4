/* Sorting an ARRAY. */
#pragma once

#include <stdlib.h>

#include "host/util/memory.h"

/* qsort() must not be given the NULL of an empty array. */
#define array_sort(array, compare)                                                                 \
    ((array)->count                                                                                \
         ? qsort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), compare)     \
         : (void)0)

/* Negative, zero or positive, for a comparison function. */
static inline int order_of(u64 first, u64 second)
{
    return (first > second) - (first < second);
}
