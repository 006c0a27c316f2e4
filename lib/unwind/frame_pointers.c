/* The walk by frame pointers alone. */

#include "lib/unwind/lookup.h"

#define RECORD_SIZE (2 * WORD_SIZE) /* the caller's rbp, then the return address */
#define BATCH       16

/* A signal stack, or a runtime's system stack, may lie above the stack that it interrupts. */
#define MAX_STACK_SWITCHES 4

struct chain {
    u64 record, last_record;
    u64 *next;
};

/* Follows up to BATCH records for as long as they ascend within the page at `data`. */
static inline void follow_in_page(struct chain *chain, const u8 *data)
{
    u64 page = align_down(chain->record, UNWIND_PAGE_SIZE);
    u64 highest = page + UNWIND_PAGE_SIZE - RECORD_SIZE;
    uintptr_t bias = (uintptr_t)data - page;

#pragma GCC unroll 16
    for (int i = 0; i < BATCH; i++) {
        const u8 *record = (const u8 *)(bias + chain->record);

        chain->last_record = chain->record;
        chain->record = word_at(record);
        *chain->next++ = word_at(record + WORD_SIZE);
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

/* Entry code clears rbp, but so may any code that keeps no frame pointer. */
static __attribute__((noinline)) enum stack_end end_at_null(struct unwinder *unwinder, u64 ip,
                                                            u64 sp)
{
    const struct unwind_rule *rule = unwind_rule_at(unwinder, ip - 1)->rule;

    if (!rule)
        return STACK_NOT_CODE;
    return unwind_is_entry(unwinder, rule, ip, sp) ? STACK_WHOLE : STACK_BAD_FRAME;
}

static inline enum stack_end follow(struct unwinder *unwinder, struct chain *chain, const u64 *full)
{
    for (int switches = 0;;) {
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

        if (chain->record > chain->last_record)
            continue;
        if (chain->record == 0)
            return end_at_null(unwinder, chain->next[-1], chain->last_record + RECORD_SIZE);
        if (chain->record < UNWIND_PAGE_SIZE ||
            chain->last_record - chain->record < UNWIND_PAGE_SIZE ||
            ++switches > MAX_STACK_SWITCHES)
            return STACK_BAD_FRAME;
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
