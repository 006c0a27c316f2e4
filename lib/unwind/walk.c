/* The walk by tables: a tight loop over cached shortcuts, which leaves the rest to a full step. */

#include "lib/unwind/step.h"

/*
 * A stack pointer, as an offset from just above the end of its page. So an addition that leaves the
 * page changes the sign, and takes no comparison.
 */
struct position {
    u64 top; /* negative */
    u64 origin;
    uintptr_t readable_origin;
};

#define PAGE_ORIGIN (UNWIND_PAGE_SIZE + 1)

static ALWAYS_INLINE struct position position_in(u64 page, const u8 *data, u64 sp)
{
    return (struct position){sp - page - PAGE_ORIGIN, page + PAGE_ORIGIN,
                             (uintptr_t)data + PAGE_ORIGIN};
}

static ALWAYS_INLINE u64 stack_pointer(const struct position *at)
{
    return at->origin + at->top;
}

static ALWAYS_INLINE u64 word_near(const struct position *at, u64 offset)
{
    return word_at((const u8 *)(at->readable_origin + at->top + offset));
}

/* Moves to the CFA of a frame that rbp points into. False if that is not further up this page. */
static ALWAYS_INLINE bool move_past_record(struct position *at, u64 bp)
{
    s64 record = (s64)(bp - at->origin);

    if (unlikely(record < (s64)at->top || record >= -(s64)RECORD_SIZE))
        return false;
    at->top = (u64)record + RECORD_SIZE;
    return true;
}

/* False if the word is not in one cached page. */
static ALWAYS_INLINE bool move_past_word(struct unwinder *unwinder, struct position *at,
                                         u64 address)
{
    u64 page = align_down(address, UNWIND_PAGE_SIZE);
    const u8 *data;

    if (unlikely(address - page > UNWIND_PAGE_SIZE - WORD_SIZE ||
                 !unwind_page_is_cached(unwinder, page, &data)))
        return false;
    *at = position_in(page, data, address + WORD_SIZE);
    return true;
}

/* Moves to the CFA by any shortcut, in any cached pages, and restores rbp; or changes nothing. */
static ALWAYS_INLINE bool move_far(struct unwinder *unwinder, struct position *at, u64 *bp,
                                   const struct unwind_rule *rule)
{
    if (!rule || rule->shortcut.base == UNWIND_SHORTCUT_NONE)
        return false;

    const struct unwind_shortcut *shortcut = &rule->shortcut;
    u64 sp = stack_pointer(at), callers_bp = *bp;
    u64 cfa = (shortcut->base == UNWIND_SHORTCUT_FROM_BP ? *bp : sp) + shortcut->cfa_offset;
    struct position saved;

    if (shortcut->bp_offset) {
        if (!move_past_word(unwinder, &saved, cfa + (u64)shortcut->bp_offset))
            return false;
        callers_bp = word_near(&saved, -WORD_SIZE);
    }
    if (unlikely(cfa <= sp) || !move_past_word(unwinder, at, cfa - WORD_SIZE))
        return false;
    *bp = callers_bp;
    return true;
}

/*
 * Steps for as long as each frame has a shortcut, and there is room up to `full`. Moves `*end`
 * past the new frames, and returns the rule of the last.
 */
static ALWAYS_INLINE const struct unwind_rule *
follow_shortcuts(struct unwinder *unwinder, struct unwind_frame *frame, u64 **end, const u64 *full)
{
    const u64 generation = unwinder->code->generation;
    const u64 page = align_down(frame->sp, UNWIND_PAGE_SIZE);
    const u8 *data;
    u64 key = unwind_rule_key(frame), bp = frame->bp, *next = *end;
    struct position at = {.origin = frame->sp}; /* in no page, so no frame fits */
    struct unwind_cached_rule *entry;

    if (likely(unwind_page_is_cached(unwinder, page, &data)))
        at = position_in(page, data, frame->sp);
    for (;; next++) {
        entry = unwind_rule_slot(&unwinder->cache, key);
        KEEP_IN_REGISTER(entry);
        if (unlikely(!unwind_rule_is_cached(entry, key, generation)))
            unwind_fetch_rule(unwinder->code, key, entry);
        if (unlikely(next == full))
            break;
        if (likely((s64)(at.top + entry->frame_size) < 0)) {
            at.top += entry->frame_size;
            if (entry->bp_offset)
                bp = word_near(&at, (u64)entry->bp_offset);
        } else if (entry->has_record && move_past_record(&at, bp)) {
            bp = word_near(&at, -RECORD_SIZE);
        } else if (!move_far(unwinder, &at, &bp, entry->rule)) {
            break;
        }
        key = word_near(&at, -WORD_SIZE);
        *next = key;
    }

    bool is_interrupted = frame->is_interrupted && next == *end;

    *frame = (struct unwind_frame){key - is_interrupted, stack_pointer(&at), bp, is_interrupted};
    *end = next;
    return entry->rule;
}

static ALWAYS_INLINE struct unwind_frame first_frame(const struct unwinder *unwinder)
{
    return (struct unwind_frame){unwinder->ip, unwinder->sp, unwinder->registers[UNWIND_RBP], true};
}

static void mark_exact(u64 *frame, const u64 *leaf)
{
    if (frame != leaf)
        *frame |= FRAME_IS_EXACT;
}

/* Takes the steps that shortcuts cannot. Gives up once it turns out to need every register. */
static u64 *step_on(struct unwind_stepper *stepper, const u64 *leaf, u64 *next, const u64 *full)
{
    struct unwinder *unwinder = stepper->unwinder;
    struct unwind_frame *frame = &stepper->frame;

    while (!stepper->wants_all) {
        const struct unwind_rule *rule = unwind_rule_before(unwinder, unwind_rule_key(frame))->rule;

        if (rule && rule->shortcut.base != UNWIND_SHORTCUT_NONE && !stepper->tracks_all)
            rule = follow_shortcuts(unwinder, frame, &next, full);
        if (!rule) {
            unwinder->end = STACK_NOT_CODE;
        } else if (unwind_is_entry(unwinder, rule, frame->ip, frame->sp)) {
            unwinder->end = stepper->has_guessed ? STACK_GUESSED : STACK_WHOLE;
            if (rule->kind == UNWIND_RULE_TASK_ENTRY && unwind_rule_flags(rule) & UNWIND_PLANTED)
                mark_exact(next - 1, leaf);
        } else if (next == full) {
            unwinder->end = STACK_CUT;
        } else if (unwind_step(stepper, rule)) {
            if (stepper->left_exact_frame)
                mark_exact(next - 1, leaf);
            *next++ = frame->ip | (frame->is_interrupted ? FRAME_IS_EXACT : 0);
            continue;
        }
        break;
    }
    return next;
}

/* Goes on from a frame that the first run of shortcuts could not leave. */
static __attribute__((noinline)) u64 *walk_on(struct unwinder *unwinder, struct unwind_frame start,
                                              u64 *leaf, u64 *next, const u64 *full,
                                              bool may_fall_back)
{
    struct unwind_stepper stepper;

    unwind_stepper_start(&stepper, unwinder, may_fall_back, false);
    stepper.frame = start;
    next = step_on(&stepper, leaf, next, full);
    if (stepper.wants_all) {
        unwind_stepper_start(&stepper, unwinder, may_fall_back, true);
        stepper.frame = first_frame(unwinder);
        next = step_on(&stepper, leaf, leaf + 1, full);
    }
    return unwinder->end == STACK_NOT_CODE && next != leaf + 1 ? next - 1 : next;
}

static ALWAYS_INLINE size_t walk(struct unwinder *unwinder, u64 *frames, size_t capacity,
                                 bool may_fall_back)
{
    const u64 *full = frames + capacity;
    struct unwind_frame frame = first_frame(unwinder);
    u64 *next = frames + 1;

    frames[0] = frame.ip;

    const struct unwind_rule *rule = follow_shortcuts(unwinder, &frame, &next, full);

    if (likely(rule && rule->kind == UNWIND_RULE_THREAD_ENTRY &&
               unwind_is_at_top(unwinder, frame.sp, UNWIND_ENTRY_PUSHED_SIZE)))
        unwinder->end = STACK_WHOLE;
    else
        next = walk_on(unwinder, frame, frames, next, full, may_fall_back);
    return (size_t)(next - frames);
}

size_t unwind_auto(struct unwinder *unwinder, u64 *frames, size_t capacity)
{
    return walk(unwinder, frames, capacity, true);
}

size_t unwind_by_tables(struct unwinder *unwinder, u64 *frames, size_t capacity)
{
    return walk(unwinder, frames, capacity, false);
}
