/* What one CPU remembers between walks. Only lib/unwind looks inside. */
#pragma once

#include "lib/unwind/table.h"

#define UNWIND_CACHED_PAGES 64
#define UNWIND_CACHED_RULES 4096

struct unwind_cached_page {
    u64 address, generation;
    const u8 *data;
};

struct unwind_cached_rule {
    u64 address, generation;
    const struct unwind_rule *rule;
    /* Nearly every rule comes down to these: a CFA from rsp or rbp, and pushes just under it. */
    u32 cfa_offset;
    u8 shortcut;             /* enum shortcut */
    s8 bp_offset, bx_offset; /* from the CFA; 0 if the register is not saved */
};

struct unwind_cache {
    struct unwind_cached_page pages[UNWIND_CACHED_PAGES];
    struct unwind_cached_rule rules[UNWIND_CACHED_RULES];
};
