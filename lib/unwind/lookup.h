/* The walkers' cached view of the program: its memory, and the rule for each address of code. */
#pragma once

#include "lib/unwind/unwind.h"

#define WORD_SIZE   ((u64)sizeof(u64))
#define RECORD_SIZE (2 * WORD_SIZE) /* at rbp: the caller's rbp, then the return address */

/* Hides where a value came from. GCC would fold it into our loops, at an instruction a frame. */
#define KEEP_IN_REGISTER(value) __asm__("" : "+r"(value))

const u8 *unwind_fetch_page(struct unwinder *unwinder, u64 page);
__attribute__((cold)) void unwind_fetch_rule(const struct unwind_code *code, u64 after,
                                             struct unwind_cached_rule *entry);

/* NULL if `address` is not executable. */
const struct unwind_mapping *unwind_mapping_at(const struct unwind_code *code, u64 address);

/* False if any of it is not present. */
bool unwind_read(struct unwinder *unwinder, u64 address, void *to, size_t size);

/* Entry code pops a few words, aligns the stack and pushes a few arguments before it calls. */
#define UNWIND_ENTRY_POPPED_SIZE 32
#define UNWIND_ENTRY_PUSHED_SIZE 256

static inline bool unwind_is_at_top(const struct unwinder *unwinder, u64 sp, u64 pushed_size)
{
    return unwinder->initial_sp + UNWIND_ENTRY_POPPED_SIZE - sp <=
           UNWIND_ENTRY_POPPED_SIZE + pushed_size;
}

/* Whether the frame at `ip`, whose rule is `rule`, is the first one of its thread or task. */
bool unwind_is_entry(const struct unwinder *unwinder, const struct unwind_rule *rule, u64 ip,
                     u64 sp);

static inline u64 word_at(const u8 *data)
{
    u64 word;

    __builtin_memcpy(&word, data, sizeof(word));
    return word;
}

static inline struct unwind_cached_page *unwind_page_slot(struct unwinder *unwinder, u64 page)
{
    return &unwinder->cache.pages[page / UNWIND_PAGE_SIZE % UNWIND_CACHED_PAGES];
}

static inline bool unwind_page_is_cached(struct unwinder *unwinder, u64 page, const u8 **data)
{
    const struct unwind_cached_page *entry = unwind_page_slot(unwinder, page);

    *data = entry->data;
    return likely(entry->address == page) && likely(entry->generation == unwinder->page_generation);
}

/* NULL if it is not present. */
static inline const u8 *unwind_page(struct unwinder *unwinder, u64 page)
{
    const u8 *data;

    if (likely(unwind_page_is_cached(unwinder, page, &data)))
        return data;
    return unwind_fetch_page(unwinder, page);
}

static inline bool unwind_read_word(struct unwinder *unwinder, u64 address, u64 *word)
{
    u64 offset = address % UNWIND_PAGE_SIZE;

    if (unlikely(offset > UNWIND_PAGE_SIZE - WORD_SIZE))
        return unwind_read(unwinder, address, word, WORD_SIZE);

    const u8 *data = unwind_page(unwinder, address - offset);

    if (data)
        *word = word_at(data + offset);
    return data != NULL;
}

static inline struct unwind_cached_rule *unwind_rule_slot(struct unwind_cache *cache, u64 after)
{
    /* Counted in words, the place takes one instruction less to work out. */
    u64 words = after * (sizeof(struct unwind_cached_rule) / WORD_SIZE) %
                (sizeof(cache->rules) / WORD_SIZE);

    KEEP_IN_REGISTER(words);
    return (struct unwind_cached_rule *)((u64 *)cache->rules + words);
}

static inline bool unwind_rule_is_cached(const struct unwind_cached_rule *entry, u64 after,
                                         u64 generation)
{
    return likely(entry->after == after) && likely(entry->generation == generation);
}

/* That of the byte before, as a call may end its function. Valid until the next lookup. */
static inline const struct unwind_cached_rule *unwind_rule_before(struct unwinder *unwinder,
                                                                  u64 after)
{
    struct unwind_cached_rule *entry = unwind_rule_slot(&unwinder->cache, after);

    if (unlikely(!unwind_rule_is_cached(entry, after, unwinder->code->generation)))
        unwind_fetch_rule(unwinder->code, after, entry);
    return entry;
}
