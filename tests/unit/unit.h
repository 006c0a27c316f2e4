/* cmocka, with the headers that it needs first, and seeded numbers for property tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "lib/types.h"

static inline u64 random_word(u64 *seed)
{
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return *seed ^ *seed >> 29;
}

static inline u64 random_under(u64 *seed, u64 limit)
{
    return (random_word(seed) >> 8) % limit;
}
