/* The walk by frame pointers alone. */

#include "lib/unwind/lookup.h"

#define BATCH 32

/* The walk so far: `depth` frames, the last of them read from `last_record`, which links on. */
struct chain {
    u64 last_record, link;
    size_t depth;
};

static inline bool has_room_for_batch(const struct chain *chain, size_t capacity)
{
    return chain->depth + BATCH <= capacity &&
           chain->link % UNWIND_PAGE_SIZE <= UNWIND_PAGE_SIZE - RECORD_SIZE;
}

/*
 * Follows up to BATCH links for as long as they ascend within the page at `data`. Addresses are
 * taken relative to the first one at which no record fits, modulo 2^64: then a link that leaves the
 * page is smaller too, and one comparison does for both.
 */
static inline void follow_in_page(struct chain *chain, const u8 *data, u64 *frames)
{
    const u64 limit = UNWIND_PAGE_SIZE - RECORD_SIZE + 1;
    u64 origin = align_down(chain->link, UNWIND_PAGE_SIZE) + limit;
    u64 record, link = chain->link - origin;
    uintptr_t links = (uintptr_t)data + limit, return_addresses = links + WORD_SIZE;

    KEEP_IN_REGISTER(return_addresses);
#pragma GCC unroll 32
    for (int i = 0; i < BATCH; i++) {
        record = link;
        frames[chain->depth++] = word_at((const u8 *)(return_addresses + record));
        link = word_at((const u8 *)(links + record)) - origin;
        if (unlikely(link <= record))
            break;
    }
    KEEP_IN_REGISTER(origin);
    chain->last_record = record + origin;
    chain->link = link + origin;
}

/* Follows at least one link, or returns false. */
static bool follow(struct unwinder *unwinder, struct chain *chain, u64 *frames, size_t capacity)
{
    u64 record[2];

    if (has_room_for_batch(chain, capacity)) {
        const u8 *data = unwind_page(unwinder, align_down(chain->link, UNWIND_PAGE_SIZE));

        if (data)
            follow_in_page(chain, data, frames);
        return data != NULL;
    }
    if (!unwind_read(unwinder, chain->link, record, sizeof(record)))
        return false;
    frames[chain->depth] = record[1];
    *chain = (struct chain){chain->link, record[0], chain->depth + 1};
    return true;
}

/* Whether a link that does not ascend ends the walk. If so, sets the reason. */
static bool ends_at_descent(struct unwinder *unwinder, const struct chain *chain, u64 ip)
{
    const struct unwind_rule *rule = unwind_rule_before(unwinder, ip)->rule;

    if (!rule) {
        unwinder->end = STACK_NOT_CODE;
        return true;
    }
    if (rule->kind == UNWIND_RULE_SIGNAL || rule->kind == UNWIND_RULE_STACK_SWITCH)
        return false; /* another stack begins here, and may lie anywhere */

    bool is_entry = unwind_is_entry(unwinder, rule, ip, chain->last_record + RECORD_SIZE);

    unwinder->end = is_entry ? STACK_GUESSED : STACK_BAD_FRAME;
    return true;
}

static __attribute__((noinline)) size_t walk_on(struct unwinder *unwinder, u64 *frames,
                                                size_t capacity, u64 last_record, u64 link,
                                                size_t depth)
{
    struct chain chain = {last_record, link, depth};

    while (chain.link > chain.last_record ||
           !ends_at_descent(unwinder, &chain, frames[chain.depth - 1])) {
        if (chain.depth == capacity || !follow(unwinder, &chain, frames, capacity)) {
            unwinder->end = chain.depth == capacity ? STACK_CUT : STACK_UNREADABLE;
            break;
        }
    }
    return chain.depth;
}

/* Most stacks lie in one cached page and end in code without frame pointers. Those need no call. */
size_t unwind_by_frame_pointers(struct unwinder *unwinder, u64 *frames, size_t capacity)
{
    struct chain chain = {.link = unwinder->registers[UNWIND_RBP], .depth = 1};
    const u8 *data;

    frames[0] = unwinder->ip;
    if (unlikely(chain.link < unwinder->sp)) {
        unwinder->end = STACK_BAD_FRAME;
        return 1;
    }
    if (unlikely(!has_room_for_batch(&chain, capacity) ||
                 !unwind_page_is_cached(unwinder, align_down(chain.link, UNWIND_PAGE_SIZE), &data)))
        return walk_on(unwinder, frames, capacity, 0, chain.link, 1);

    follow_in_page(&chain, data, frames);
    if (chain.link <= chain.last_record) {
        u64 last = frames[chain.depth - 1];
        const struct unwind_cached_rule *entry = unwind_rule_slot(&unwinder->cache, last);

        if (unwind_rule_is_cached(entry, last, unwinder->code->generation) && entry->rule &&
            entry->rule->kind == UNWIND_RULE_CALL) {
            unwinder->end = STACK_BAD_FRAME;
            return chain.depth;
        }
    }
    return walk_on(unwinder, frames, capacity, chain.last_record, chain.link, chain.depth);
}
