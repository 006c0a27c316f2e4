#include "lib/unwind/step.h"

#include "lib/string.h"
#include "lib/unwind/bare_code.h"

#define MAX_DESCENTS 16 /* to a stack at a lower address; garbage could go round for ever */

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

static bool is_followed_on_second_try(u8 number)
{
    return number == UNWIND_RBX || (number >= UNWIND_R12 && number < UNWIND_REGISTER_COUNT);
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
    else if (number < UNWIND_REGISTER_COUNT)
        *value = stepper->registers[number];
    else
        return stop(stepper, STACK_NO_RULE);
    if (is_followed_on_second_try(number) &&
        (!frame->is_interrupted || stepper->has_left_registers))
        stepper->wants_all = !stepper->tracks_all;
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

/* One of these may be lost. That matters only if a later rule needs it, and 0 fails there. */
static u64 restored(struct unwind_stepper *stepper, struct unwind_value value, u64 cfa)
{
    u64 result;

    return evaluate(stepper, value, cfa, &result) ? result : 0;
}

static void restore_the_rest(struct unwind_stepper *stepper, const struct unwind_rule *rule,
                             u64 cfa)
{
    const struct unwind_supplement *supplement = unwind_supplement_of(rule);
    u64 bx = restored(stepper, rule->bx, cfa), high[UNWIND_HIGH_COUNT];

    if (supplement) {
        for (size_t i = 0; i < UNWIND_HIGH_COUNT; i++)
            high[i] = restored(stepper, supplement->high[i], cfa);
        memcpy(stepper->own_registers + UNWIND_R12, high, sizeof(high));
    }
    stepper->own_registers[UNWIND_RBX] = bx;
}

static bool may_descend(struct unwind_stepper *stepper, const struct unwind_rule *rule, u64 sp)
{
    /* An interrupted vfork() or longjmp() has popped its frame, or is leaving for another stack. */
    if (stepper->frame.is_interrupted && rule->ip.base != UNWIND_CFA)
        return true;
    /* Code that calls on another stack keeps the way back in a register, or on the new stack. */
    return sp != stepper->frame.sp && (rule->cfa.base != UNWIND_RSP || rule->cfa.load) &&
           stepper->descents++ < MAX_DESCENTS;
}

static bool step_by_values(struct unwind_stepper *stepper, const struct unwind_rule *rule)
{
    struct unwind_frame caller = {.is_interrupted = unwind_rule_flags(rule) & UNWIND_INTERRUPTS};
    u64 cfa;

    if (!evaluate(stepper, rule->cfa, 0, &cfa) || !evaluate(stepper, rule->sp, cfa, &caller.sp))
        return false;
    if (caller.sp <= stepper->frame.sp && !may_descend(stepper, rule, caller.sp))
        return stop(stepper, STACK_BAD_FRAME);
    if (!evaluate(stepper, rule->ip, cfa, &caller.ip))
        return false;
    caller.bp = restored(stepper, rule->bp, cfa);
    if (stepper->tracks_all)
        restore_the_rest(stepper, rule, cfa);
    stepper->has_left_registers = true;
    stepper->frame = caller;
    return true;
}

static bool step_out_of_signal(struct unwind_stepper *stepper)
{
    u64 saved[UCONTEXT_RIP + 1];
    u64 *registers = stepper->own_registers;

    if (!unwind_read(stepper->unwinder, stepper->frame.sp + UCONTEXT_REGISTERS_OFFSET, saved,
                     sizeof(saved)))
        return stop(stepper, STACK_UNREADABLE);
    for (size_t i = 0; i < UNWIND_REGISTER_COUNT; i++)
        registers[ucontext_order[i]] = saved[i];
    stepper->frame = (struct unwind_frame){saved[UCONTEXT_RIP], registers[UNWIND_RSP],
                                           registers[UNWIND_RBP], true};
    stepper->registers = registers;
    stepper->has_left_registers = false;
    stepper->left_exact_frame = true;
    return true;
}

static bool return_through(struct unwind_stepper *stepper, u64 slot)
{
    struct unwind_frame *frame = &stepper->frame;

    frame->sp = slot + WORD_SIZE;
    frame->is_interrupted = false;
    return unwind_read_word(stepper->unwinder, slot, &frame->ip) || stop(stepper, STACK_UNREADABLE);
}

static bool find_slot_on_other_stack(struct unwind_stepper *stepper,
                                     const struct unwind_switch *way, u64 *slot)
{
    u64 depth = 0, return_address;

    for (size_t i = 0; i < UNWIND_PATH_STEPS; i++) {
        if (!evaluate(stepper, way->path[i], *slot, slot))
            return false;
    }
    if (way->depth.base != UNWIND_NOTHING && !evaluate(stepper, way->depth, 0, &depth))
        return false;
    *slot -= depth;
    return unwind_read_word(stepper->unwinder, *slot, &return_address) &&
           bare_code_follows_call(stepper->unwinder, return_address);
}

static bool step_to_other_stack(struct unwind_stepper *stepper, const struct unwind_switch *way)
{
    u64 slot = 0, record = stepper->frame.bp;

    if (find_slot_on_other_stack(stepper, way, &slot)) {
        stepper->frame.bp = restored(stepper, way->bp, slot);
        return return_through(stepper, slot);
    }
    if (!stepper->may_fall_back)
        return stop(stepper, STACK_NO_RULE);
    stepper->has_guessed = true;
    if (!unwind_read_word(stepper->unwinder, record, &stepper->frame.bp))
        return stop(stepper, STACK_UNREADABLE);
    return return_through(stepper, record + WORD_SIZE);
}

static bool step_without_rule(struct unwind_stepper *stepper)
{
    struct unwind_frame *frame = &stepper->frame;
    struct bare_exit exit;

    if (bare_code_is_signal_return(stepper->unwinder, frame))
        return step_out_of_signal(stepper);
    if (!stepper->may_fall_back ||
        !bare_code_find_exit(stepper->unwinder, frame, frame->sp != stepper->inexact_sp, &exit))
        return stop(stepper, STACK_NO_RULE);
    stepper->has_guessed |= exit.is_guess;
    if (exit.is_by_frame_pointer)
        stepper->inexact_sp = exit.return_slot + WORD_SIZE;
    frame->bp = exit.callers_bp;
    return return_through(stepper, exit.return_slot);
}

/* It leaves the registers alone where it can: to zero them would cost as much as several frames. */
void unwind_stepper_start(struct unwind_stepper *stepper, struct unwinder *unwinder,
                          bool may_fall_back, bool tracks_all)
{
    stepper->unwinder = unwinder;
    stepper->may_fall_back = may_fall_back;
    stepper->tracks_all = tracks_all;
    stepper->has_guessed = stepper->wants_all = stepper->has_left_registers = false;
    stepper->descents = 0;
    stepper->inexact_sp = 0;
    stepper->registers = unwinder->registers;
    if (tracks_all)
        stepper->registers =
            memcpy(stepper->own_registers, unwinder->registers, sizeof(stepper->own_registers));
}

bool unwind_step(struct unwind_stepper *stepper, const struct unwind_rule *rule)
{
    stepper->left_exact_frame = false;
    switch (rule->kind) {
    case UNWIND_RULE_CALL:
        return step_by_values(stepper, rule);
    case UNWIND_RULE_SIGNAL:
        return step_out_of_signal(stepper);
    case UNWIND_RULE_STACK_SWITCH:
        return step_to_other_stack(stepper, &rule->stack_switch);
    case UNWIND_RULE_NONE:
        return step_without_rule(stepper);
    default:
        /* An entry that is not where the thread began: garbage, or a stack that was copied. */
        return stop(stepper, STACK_NO_RULE);
    }
}
