/* The walk by tables: a tight loop over cached shortcuts, which leaves the rest to a full step. */

#include "lib/unwind/step.h"

/*
 * Steps for as long as each frame has a cached shortcut and lies in the page of the first. It calls
 * nothing, so that all its state stays in registers. Returns the new end of the frames.
 */
static __attribute__((noinline)) u64 *follow_shortcuts(struct unwind_stepper *stepper,
                                                       const u8 *data, u64 page, u64 *next,
                                                       const u64 *full)
{
    struct unwinder *unwinder = stepper->unwinder;
    struct unwind_frame *frame = &stepper->frame;
    u64 generation = unwinder->code->generation;
    u64 address = unwind_rule_address(frame);
    u64 top = frame->sp - page; /* offsets in the page save an addition for each read */

    for (; next != full; next++) {
        const struct unwind_cached_rule *entry = unwind_rule_slot(unwinder, address);
        const struct unwind_shortcut *shortcut = &entry->shortcut;
        u64 cfa;

        if (unlikely(entry->address != address || entry->generation != generation))
            break;
        if (likely(shortcut->base == UNWIND_SHORTCUT_FROM_SP))
            cfa = top + shortcut->cfa_offset;
        else if (shortcut->base != UNWIND_SHORTCUT_FROM_BP ||
                 (s64)(cfa = frame->bp - page + shortcut->cfa_offset) <= (s64)top)
            break;
        if (unlikely(cfa > UNWIND_PAGE_SIZE || cfa < shortcut->reach))
            break;

        if (shortcut->bp_offset)
            frame->bp = word_at(data + cfa + shortcut->bp_offset);
        if (shortcut->bx_offset)
            frame->bx = word_at(data + cfa + shortcut->bx_offset);
        address = word_at(data + cfa - WORD_SIZE);
        *next = address--;
        top = cfa;
    }
    frame->sp = page + top;
    return next;
}

/* The page that holds the return address, for a frame that has a shortcut. */
static u64 page_of_shortcut(const struct unwind_frame *frame,
                            const struct unwind_shortcut *shortcut)
{
    u64 base = shortcut->base == UNWIND_SHORTCUT_FROM_SP ? frame->sp : frame->bp;

    return align_down(base + shortcut->cfa_offset - WORD_SIZE, UNWIND_PAGE_SIZE);
}

static inline bool take_shortcuts(struct unwind_stepper *stepper,
                                  const struct unwind_shortcut *shortcut, u64 **next,
                                  const u64 *full)
{
    if (shortcut->base == UNWIND_SHORTCUT_NONE)
        return false;

    u64 page = page_of_shortcut(&stepper->frame, shortcut);
    const u8 *data = unwind_page(stepper->unwinder, page);
    u64 *end = data ? follow_shortcuts(stepper, data, page, *next, full) : *next;

    if (end == *next)
        return false;
    stepper->frame.ip = end[-1];
    stepper->frame.registers = NULL;
    *next = end;
    return true;
}

static size_t walk(struct unwinder *unwinder, u64 *frames, size_t capacity, bool may_fall_back)
{
    struct unwind_stepper stepper; /* not zeroed: that would cost as much as several frames */
    struct unwind_frame *frame = &stepper.frame;
    const u64 *registers = unwinder->registers, *full = frames + capacity;
    u64 *next = frames;

    stepper.unwinder = unwinder;
    stepper.may_fall_back = may_fall_back;
    *frame = (struct unwind_frame){unwinder->ip, unwinder->sp, registers[UNWIND_RBP],
                                   registers[UNWIND_RBX], registers};
    *next++ = frame->ip;
    for (;;) {
        const struct unwind_cached_rule *entry =
            unwind_rule_at(unwinder, unwind_rule_address(frame));

        if (take_shortcuts(&stepper, &entry->shortcut, &next, full))
            continue;
        if (!entry->rule) {
            unwinder->end = STACK_NOT_CODE;
            return MAX((size_t)(next - frames) - 1, 1);
        }
        if (unwind_is_entry(unwinder, entry->rule, frame->ip, frame->sp)) {
            unwinder->end = STACK_WHOLE;
        } else if (next == full) {
            unwinder->end = STACK_CUT;
        } else if (unwind_step(&stepper, entry->rule)) {
            *next++ = frame->ip;
            continue;
        }
        return (size_t)(next - frames);
    }
}

size_t unwind_auto(struct unwinder *unwinder, u64 *frames, size_t capacity)
{
    return walk(unwinder, frames, capacity, true);
}

size_t unwind_by_tables(struct unwinder *unwinder, u64 *frames, size_t capacity)
{
    return walk(unwinder, frames, capacity, false);
}
