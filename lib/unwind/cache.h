/* What one CPU remembers between walks. Only lib/unwind looks inside. */
#pragma once

#include "lib/unwind/table.h"

#define UNWIND_CACHED_PAGES    64
#define UNWIND_CACHED_RULES    4096
#define UNWIND_CACHED_OUTLOOKS 1021 /* a prime, as runtimes align their code */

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

/* What the coming instructions tell of a frame. */
enum unwind_outlook_kind {
    OUTLOOK_UNKNOWN,
    OUTLOOK_CALLS,   /* it gets to a call with the frame pointer that it has now */
    OUTLOOK_FROM_SP, /* it returns, or makes its frame, with the return address at that offset */
    OUTLOOK_FROM_BP, /* it leaves its frame by rbp */
    OUTLOOK_IN_FLUX, /* it moves its return address */
};

struct unwind_outlook {
    u8 kind; /* enum unwind_outlook_kind */
    bool pops_bp;
    s32 return_offset, bp_offset; /* from rsp */
};

struct unwind_cached_outlook {
    u64 address, generation, code;
    struct unwind_outlook outlook;
    bool is_thorough;
};

struct unwind_cache {
    struct unwind_cached_rule rules[UNWIND_CACHED_RULES];
    struct unwind_cached_page pages[UNWIND_CACHED_PAGES];
    struct unwind_cached_outlook outlooks[UNWIND_CACHED_OUTLOOKS];
};
