/* The walk by frame pointers alone. */

#include "lib/unwind/lookup.h"

#define RECORD_SIZE (2 * WORD_SIZE) /* the caller's rbp, then the return address */
#define BATCH       16

struct chain {
    u64 record, last_record;
    u64 *next;
};

/* Follows up to BATCH records for as long as they ascend within the page at `data`. */
static inline void follow_in_page(struct chain *chain, const u8 *data)
{
    u64 page = align_down(chain->record, UNWIND_PAGE_SIZE);
    u64 highest = page + UNWIND_PAGE_SIZE - RECORD_SIZE;
    uintptr_t links = (uintptr_t)data - page, return_addresses = links + WORD_SIZE;

    KEEP_IN_REGISTER(return_addresses);
#pragma GCC unroll 16
    for (int i = 0; i < BATCH; i++) {
        chain->last_record = chain->record;
        *chain->next++ = word_at((const u8 *)(return_addresses + chain->record));
        chain->record = word_at((const u8 *)(links + chain->record));
        if (unlikely(chain->record <= chain->last_record || chain->record > highest))
            break;
    }
}

/* For a record that spans two pages, or one near the depth limit. */
static bool follow_one(struct unwinder *unwinder, struct chain *chain)
{
    u64 record[2];

    if (!unwind_read(unwinder, chain->record, record, sizeof(record)))
        return false;
    chain->last_record = chain->record;
    chain->record = record[0];
    *chain->next++ = record[1];
    return true;
}

/*
 * For a link that does not ascend, to the frame at `ip`. Entry code clears rbp, but so may any code
 * that keeps no frame pointer. The chain goes on only where another stack may begin.
 */
static inline bool ends_at(struct unwinder *unwinder, u64 ip, u64 sp, u64 link)
{
    const struct unwind_rule *rule = unwind_rule_at(unwinder, ip - 1)->rule;

    if (!rule)
        unwinder->end = STACK_NOT_CODE;
    else if (rule->kind == UNWIND_RULE_SIGNAL || rule->kind == UNWIND_RULE_STACK_SWITCH)
        return false;
    else if (!link && unwind_is_entry(unwinder, rule, ip, sp))
        unwinder->end = STACK_WHOLE;
    else
        unwinder->end = STACK_BAD_FRAME;
    return true;
}

static inline enum stack_end follow(struct unwinder *unwinder, struct chain *chain, const u64 *full)
{
    for (;;) {
        u64 offset = chain->record % UNWIND_PAGE_SIZE;

        if (likely(full - chain->next >= BATCH && offset <= UNWIND_PAGE_SIZE - RECORD_SIZE)) {
            const u8 *data = unwind_page(unwinder, chain->record - offset);

            if (!data)
                return STACK_UNREADABLE;
            follow_in_page(chain, data);
        } else if (chain->next == full) {
            return STACK_CUT;
        } else if (!follow_one(unwinder, chain)) {
            return STACK_UNREADABLE;
        }

        if (chain->record <= chain->last_record &&
            ends_at(unwinder, chain->next[-1], chain->last_record + RECORD_SIZE, chain->record))
            return unwinder->end;
    }
}

size_t unwind_by_frame_pointers(struct unwinder *unwinder, u64 *frames, size_t capacity)
{
    struct chain chain = {.record = unwinder->registers[UNWIND_RBP], .next = frames + 1};

    frames[0] = unwinder->ip;
    if (likely(chain.record >= unwinder->sp))
        unwinder->end = follow(unwinder, &chain, frames + capacity);
    else
        unwinder->end = STACK_BAD_FRAME;
    return (size_t)(chain.next - frames);
}
