/* The program's random bytes. They follow from the seed, so runs repeat and nothing is secret. */
#pragma once

#include "lib/types.h"

void random_seed(u64 seed);
void random_fill(void *to, size_t size);

/* As a read: the bytes written, or -EFAULT. */
s64 random_fill_user(u64 to, size_t size);
