/* Where things go in the program's half. It is Linux's layout without the randomness. */
#pragma once

#include "arch/paging.h"

#define LOWEST_MAPPING     (64 * KIB)
#define LOW_MAPPING_END    (2 * GIB) /* for MAP_32BIT */
#define PIE_BASE           0x555555554000
#define MAPPINGS_END       (USER_END - MAX_STACK_SIZE - 128 * MIB) /* they grow down from here */
#define MAX_STACK_SIZE     (4 * GIB)
#define DEFAULT_STACK_SIZE (8 * MIB)
#define STACK_TOP          USER_END
