/* The walk by tables: a tight loop over cached shortcuts, which leaves the rest to a full step. */

#include "lib/unwind/step.h"

/*
 * Steps for as long as each frame has a cached shortcut and lies in `page`, which must hold the
 * stack pointer or the first return address. Returns the new end of the frames. It calls nothing,
 * so that all its state stays in registers.
 */
static inline __attribute__((always_inline)) u64 *follow_shortcuts(struct unwinder *unwinder,
                                                                   struct unwind_frame *frame,
                                                                   u64 page, u64 *next,
                                                                   const u64 *full)
{
    const u8 *data = unwind_page(unwinder, page);
    const u64 *first = next;
    u64 generation = unwinder->code->generation;
    u64 address = unwind_rule_address(frame);
    u64 top = frame->sp - page; /* offsets in the page save an addition for each read */
    struct unwind_cache *cache = &unwinder->cache;

    KEEP_IN_REGISTER(cache);
    for (; data && next != full; next++) {
        const struct unwind_cached_rule *entry = unwind_rule_slot(cache, address);
        u64 cfa;

        KEEP_IN_REGISTER(entry);
        if (unlikely(!unwind_rule_is_cached(entry, address, generation)))
            break;

        const struct unwind_shortcut *shortcut = &entry->shortcut;

        if (likely(shortcut->base == UNWIND_SHORTCUT_FROM_SP))
            cfa = top + shortcut->cfa_offset;
        else if (shortcut->base != UNWIND_SHORTCUT_FROM_BP ||
                 (s64)(cfa = frame->bp - page + shortcut->cfa_offset) < (s64)(top + WORD_SIZE))
            break;
        if (unlikely(cfa > UNWIND_PAGE_SIZE))
            break;
        if (shortcut->reach) {
            if (unlikely(cfa < shortcut->reach))
                break;
            if (shortcut->bp_offset)
                frame->bp = word_at(data + cfa + shortcut->bp_offset);
            if (shortcut->bx_offset)
                frame->bx = word_at(data + cfa + shortcut->bx_offset);
        }
        address = word_at(data + cfa - WORD_SIZE);
        *next = address--;
        top = cfa;
    }
    frame->is_interrupted &= next == first;
    frame->ip = address + !frame->is_interrupted;
    frame->sp = page + top;
    return next;
}

static u64 page_of_return_address(const struct unwind_frame *frame,
                                  const struct unwind_shortcut *shortcut)
{
    u64 base = shortcut->base == UNWIND_SHORTCUT_FROM_SP ? frame->sp : frame->bp;

    return align_down(base + shortcut->cfa_offset - WORD_SIZE, UNWIND_PAGE_SIZE);
}

static ALWAYS_INLINE struct unwind_frame first_frame(const struct unwinder *unwinder)
{
    return (struct unwind_frame){unwinder->ip, unwinder->sp, unwinder->registers[UNWIND_RBP],
                                 unwinder->registers[UNWIND_RBX], true};
}

static void mark_exact(u64 *frame, const u64 *leaf)
{
    if (frame != leaf)
        *frame |= FRAME_IS_EXACT;
}

/* Takes the steps that shortcuts cannot. Gives up once it turns out to need r12 to r15. */
static u64 *step_on(struct unwind_stepper *stepper, const u64 *leaf, u64 *next, const u64 *full)
{
    struct unwinder *unwinder = stepper->unwinder;
    struct unwind_frame *frame = &stepper->frame;

    while (!stepper->wants_high) {
        const struct unwind_cached_rule *entry =
            unwind_rule_at(unwinder, unwind_rule_address(frame));
        const struct unwind_rule *rule = entry->rule;
        const u64 *before = next;

        if (entry->shortcut.base != UNWIND_SHORTCUT_NONE && !stepper->tracks_high)
            next = follow_shortcuts(unwinder, frame,
                                    page_of_return_address(frame, &entry->shortcut), next, full);
        if (next != before)
            continue;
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
    if (stepper.wants_high) {
        unwind_stepper_start(&stepper, unwinder, may_fall_back, true);
        stepper.frame = first_frame(unwinder);
        next = step_on(&stepper, leaf, leaf + 1, full);
    }
    return unwinder->end == STACK_NOT_CODE && next != leaf + 1 ? next - 1 : next;
}

static size_t walk(struct unwinder *unwinder, u64 *frames, size_t capacity, bool may_fall_back)
{
    const u64 *full = frames + capacity;
    struct unwind_frame frame = first_frame(unwinder);
    u64 *next;

    frames[0] = frame.ip;
    next = follow_shortcuts(unwinder, &frame, align_down(frame.sp, UNWIND_PAGE_SIZE), frames + 1,
                            full);

    const struct unwind_rule *rule = unwind_rule_at(unwinder, unwind_rule_address(&frame))->rule;

    if (rule && rule->kind == UNWIND_RULE_THREAD_ENTRY &&
        unwind_is_entry(unwinder, rule, frame.ip, frame.sp))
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
