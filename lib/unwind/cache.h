/* What one CPU remembers between walks. Only lib/unwind looks inside. */
#pragma once

#include "lib/unwind/table.h"

#define UNWIND_CACHED_PAGES    512
#define UNWIND_CACHED_RULES    4096
#define UNWIND_CACHED_OUTLOOKS 1021 /* a prime, as runtimes align their code */

struct unwind_cached_page {
    u64 address, generation;
    const u8 *data;
    u64 padding; /* to a power of two, which is cheaper to index */
};

/* More than a page, so the test for leaving the page also catches such a frame. */
#define UNWIND_NO_FIXED_SIZE (2 * UNWIND_PAGE_SIZE)

/* The rule for one byte of code. */
struct unwind_cached_rule {
    u64 after; /* the address of the next byte, so that a return address is its own key */
    u64 generation;
    const struct unwind_rule *rule; /* NULL if the byte is not code */
    u32 frame_size;  /* which includes the return address, and rbp if that is saved */
    s16 bp_offset;   /* from the CFA; 0 if it is not */
    bool has_record; /* rbp points at the caller's rbp and the return address */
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
