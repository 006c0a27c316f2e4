#include "lib/unwind/step.h"

#include "lib/unwind/bare_code.h"

/* Linux's ucontext: flags, link and an alternate stack, then r8 to r15 and the rest. */
#define UCONTEXT_REGISTERS_OFFSET 40
#define UCONTEXT_RIP              16

static const u8 ucontext_order[UNWIND_REGISTER_COUNT] = {
    UNWIND_R8,     UNWIND_R8 + 1, UNWIND_R8 + 2, UNWIND_R8 + 3, UNWIND_R8 + 4, UNWIND_R8 + 5,
    UNWIND_R8 + 6, UNWIND_R8 + 7, UNWIND_RDI,    UNWIND_RSI,    UNWIND_RBP,    UNWIND_RBX,
    UNWIND_RDX,    UNWIND_RAX,    UNWIND_RCX,    UNWIND_RSP,
};

static bool stop(struct unwind_stepper *stepper, enum stack_end end)
{
    stepper->unwinder->end = end;
    return false;
}

static bool read_register(struct unwind_stepper *stepper, u8 number, u64 cfa, u64 *value)
{
    const struct unwind_frame *frame = &stepper->frame;

    if (number == UNWIND_CFA)
        *value = cfa;
    else if (number == UNWIND_RSP)
        *value = frame->sp;
    else if (number == UNWIND_RBP)
        *value = frame->bp;
    else if (number == UNWIND_RBX)
        *value = frame->bx;
    else if (number < UNWIND_REGISTER_COUNT)
        *value = stepper->registers[number];
    else
        return stop(stepper, STACK_NO_RULE);
    return true;
}

static bool evaluate(struct unwind_stepper *stepper, struct unwind_value value, u64 cfa,
                     u64 *result)
{
    u64 base, index = 0;

    if (!read_register(stepper, value.base, cfa, &base) ||
        (value.index != UNWIND_NOTHING && !read_register(stepper, value.index, cfa, &index)))
        return false;
    *result = base + index * WORD_SIZE + (u64)value.offset;
    if (value.load && !unwind_read_word(stepper->unwinder, *result, result))
        return stop(stepper, STACK_UNREADABLE);
    *result += value.addend;
    return true;
}

static bool step_by_values(struct unwind_stepper *stepper, const struct unwind_rule *rule)
{
    struct unwind_frame caller = {0};
    u64 cfa;

    if (!evaluate(stepper, rule->cfa, 0, &cfa) || !evaluate(stepper, rule->sp, cfa, &caller.sp))
        return false;
    /* An interrupted vfork() or longjmp() has popped its frame, or is leaving for another stack. */
    if (caller.sp <= stepper->frame.sp &&
        !(stepper->frame.is_interrupted && rule->ip.base != UNWIND_CFA))
        return stop(stepper, STACK_BAD_FRAME);
    if (!evaluate(stepper, rule->ip, cfa, &caller.ip))
        return false;

    /* These may be lost: that matters only if a later rule needs them, and 0 fails there. */
    if (!evaluate(stepper, rule->bp, cfa, &caller.bp))
        caller.bp = 0;
    if (!evaluate(stepper, rule->bx, cfa, &caller.bx))
        caller.bx = 0;
    stepper->frame = caller;
    return true;
}

static bool step_out_of_signal(struct unwind_stepper *stepper)
{
    u64 saved[UCONTEXT_RIP + 1];
    u64 *registers = stepper->signal_registers;

    if (!unwind_read(stepper->unwinder, stepper->frame.sp + UCONTEXT_REGISTERS_OFFSET, saved,
                     sizeof(saved)))
        return stop(stepper, STACK_UNREADABLE);
    for (size_t i = 0; i < UNWIND_REGISTER_COUNT; i++)
        registers[ucontext_order[i]] = saved[i];
    stepper->frame = (struct unwind_frame){saved[UCONTEXT_RIP], registers[UNWIND_RSP],
                                           registers[UNWIND_RBP], registers[UNWIND_RBX], true};
    stepper->registers = registers;
    return true;
}

static bool return_through(struct unwind_stepper *stepper, u64 slot)
{
    struct unwind_frame *frame = &stepper->frame;

    frame->sp = slot + WORD_SIZE;
    frame->is_interrupted = false;
    return unwind_read_word(stepper->unwinder, slot, &frame->ip) || stop(stepper, STACK_UNREADABLE);
}

static bool step_by_frame_pointer(struct unwind_stepper *stepper)
{
    u64 record = stepper->frame.bp;

    if (!unwind_read_word(stepper->unwinder, record, &stepper->frame.bp))
        return stop(stepper, STACK_UNREADABLE);
    return return_through(stepper, record + WORD_SIZE);
}

static bool step_without_rule(struct unwind_stepper *stepper)
{
    const struct unwind_frame *frame = &stepper->frame;
    u64 slot;

    if (bare_code_is_signal_return(stepper->unwinder, frame))
        return step_out_of_signal(stepper);
    if (!stepper->may_fall_back)
        return stop(stepper, STACK_NO_RULE);
    if (frame->is_interrupted && bare_code_find_return_slot(stepper->unwinder, frame, &slot)) {
        stepper->frame.bp = bare_code_callers_bp(stepper->unwinder, frame, slot);
        return return_through(stepper, slot);
    }
    if (frame->bp < frame->sp || frame->bp % WORD_SIZE)
        return stop(stepper, STACK_NO_RULE);
    return step_by_frame_pointer(stepper);
}

bool unwind_step(struct unwind_stepper *stepper, const struct unwind_rule *rule)
{
    switch (rule->kind) {
    case UNWIND_RULE_CALL:
        return step_by_values(stepper, rule);
    case UNWIND_RULE_SIGNAL:
        return step_out_of_signal(stepper);
    case UNWIND_RULE_STACK_SWITCH:
        return step_by_frame_pointer(stepper);
    case UNWIND_RULE_NONE:
        return step_without_rule(stepper);
    default:
        /* It has no caller, yet is no entry: a coroutine's first frame, or garbage. */
        return stop(stepper, STACK_NO_RULE);
    }
}
