/* What one CPU remembers between walks. Only lib/unwind looks inside. */
#pragma once

#include "lib/unwind/table.h"

#define UNWIND_CACHED_PAGES 64
#define UNWIND_CACHED_RULES 4096

struct unwind_cached_page {
    u64 address, generation;
    const u8 *data;
    u64 padding; /* to a power of two, which is cheaper to index */
};

struct unwind_cached_rule {
    u64 address, generation;
    const struct unwind_rule *rule; /* NULL if the address is not code */
    struct unwind_shortcut shortcut;
};

struct unwind_cache {
    struct unwind_cached_rule rules[UNWIND_CACHED_RULES];
    struct unwind_cached_page pages[UNWIND_CACHED_PAGES];
};
