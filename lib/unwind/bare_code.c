#include "lib/unwind/bare_code.h"

#include "lib/unwind/look_ahead.h"

/* Instructions as the low bytes of a little-endian word. */
#define CALL_RELATIVE   0xe8
#define INDIRECT_GROUP  0xff
#define MOV_15_TO_RAX   0x0000000fc0c748 /* rt_sigreturn's number */
#define MOV_TO_RAX_SIZE 7
#define SYSCALL         0x050f
#define SYSCALL_SIZE    2
#define MODRM_OPERATION 0x38
#define MODRM_CALL      0x10

#define MAX_SEARCHED_SIZE (64 * WORD_SIZE) /* the callee-saved registers, and some locals */
#define LARGE_FRAME_SIZE  (256 * KIB)

/* Zeros, which match no instruction here, if the code is not present. */
static u64 code_at(struct unwinder *unwinder, u64 address)
{
    u64 code;

    return unwind_read_word(unwinder, address, &code) ? code : 0;
}

static bool is_trampoline(struct unwinder *unwinder, u64 address)
{
    return bit_field(code_at(unwinder, address), MOV_TO_RAX_SIZE * 8 - 1, 0) == MOV_15_TO_RAX &&
           (u16)code_at(unwinder, address + MOV_TO_RAX_SIZE) == SYSCALL;
}

bool bare_code_is_signal_return(struct unwinder *unwinder, const struct unwind_frame *frame)
{
    if (is_trampoline(unwinder, frame->ip))
        return true;
    return frame->is_interrupted &&
           (is_trampoline(unwinder, frame->ip - MOV_TO_RAX_SIZE) ||
            is_trampoline(unwinder, frame->ip - MOV_TO_RAX_SIZE - SYSCALL_SIZE));
}

/* `code` is the eight bytes that end the instruction, which is two to seven bytes long. */
static bool ends_in_indirect_call(u64 code)
{
    for (unsigned size = 2; size < WORD_SIZE; size++) {
        u64 call = code >> (WORD_SIZE - size) * 8;

        if ((u8)call == INDIRECT_GROUP && (call >> 8 & MODRM_OPERATION) == MODRM_CALL)
            return true;
    }
    return false;
}

bool bare_code_follows_call(struct unwinder *unwinder, u64 address)
{
    if (!unwind_mapping_at(unwinder->code, address - 1))
        return false;

    u64 code = code_at(unwinder, address - WORD_SIZE);

    return (u8)(code >> 24) == CALL_RELATIVE || ends_in_indirect_call(code);
}

/* A runtime may make up return addresses into its own code, with no call before them. */
static bool is_frame_record(struct unwinder *unwinder, u64 address, u64 above, u64 *return_address)
{
    return address - above < LARGE_FRAME_SIZE && address % WORD_SIZE == 0 &&
           unwind_read_word(unwinder, address + WORD_SIZE, return_address) &&
           unwind_mapping_at(unwinder->code, *return_address);
}

/* Whether it returns into a compiler's code, rather than into a runtime's own chain of frames. */
static bool is_in_compiled_code(struct unwinder *unwinder, u64 return_address)
{
    const struct unwind_rule *rule = unwind_rule_before(unwinder, return_address)->rule;

    return rule && rule->kind == UNWIND_RULE_CALL &&
           (rule->cfa.base != UNWIND_RBP || !(unwind_rule_flags(rule) & UNWIND_DERIVED));
}

/* The first of the top words under `end` that may be a return address, or 0. */
static u64 search_stack(struct unwinder *unwinder, u64 sp, u64 end, bool only_compiled)
{
    u64 size = MIN(end - sp, MAX_SEARCHED_SIZE), word;

    for (u64 slot = sp; slot - sp < size && unwind_read_word(unwinder, slot, &word);
         slot += WORD_SIZE) {
        if (bare_code_follows_call(unwinder, word) &&
            (!only_compiled || is_in_compiled_code(unwinder, word)))
            return slot;
    }
    return 0;
}

static bool exit_as_foreseen(struct unwinder *unwinder, const struct unwind_frame *frame,
                             struct unwind_outlook outlook, struct bare_exit *exit)
{
    u64 return_address;

    *exit = (struct bare_exit){frame->sp + (u64)outlook.return_offset, frame->bp, false, false};
    if (!unwind_read_word(unwinder, exit->return_slot, &return_address) ||
        (outlook.pops_bp &&
         !unwind_read_word(unwinder, frame->sp + (u64)outlook.bp_offset, &exit->callers_bp)))
        return false;
    if (frame->is_interrupted)
        return unwind_mapping_at(unwinder->code, return_address) != NULL;

    /* Past a call that never returns lies other code, which would mislead. */
    if (bare_code_follows_call(unwinder, return_address) ||
        exit->return_slot == frame->bp + WORD_SIZE)
        return true;

    /* HotSpot's interpreter pushes a return address and jumps. To go by rbp would skip it. */
    const struct unwind_mapping *caller = unwind_mapping_at(unwinder->code, return_address);

    exit->is_guess = true;
    return caller && !caller->table && exit->return_slot < frame->bp;
}

/* The code may have pushed its caller's rbp and then reused the register. */
static bool exit_by_guess(struct unwinder *unwinder, const struct unwind_frame *frame, u64 slot,
                          struct bare_exit *exit)
{
    u64 unused, pushed;

    *exit = (struct bare_exit){slot, frame->bp, false, true};
    for (u64 at = frame->sp;
         at < slot && !is_frame_record(unwinder, exit->callers_bp, slot, &unused);
         at += WORD_SIZE) {
        if (unwind_read_word(unwinder, at, &pushed) &&
            is_frame_record(unwinder, pushed, slot, &unused))
            exit->callers_bp = pushed;
    }
    return slot != 0;
}

static bool may_be_frameless(const struct unwind_frame *frame, enum unwind_outlook_kind kind)
{
    return frame->is_interrupted && kind != OUTLOOK_CALLS;
}

/*
 * Where the code has not shown that rbp is its own, it may be an outer frame's. The return address
 * that this would skip then lies under it. A runtime that keeps rbp does so wherever it calls, so
 * between its own frames there is no need to look, and old return addresses cause no doubt.
 */
static bool may_skip_a_frame(const struct unwind_frame *frame, enum unwind_outlook_kind kind,
                             bool is_in_chain)
{
    return kind != OUTLOOK_FROM_BP && (may_be_frameless(frame, kind) || !is_in_chain);
}

bool bare_code_find_exit(struct unwinder *unwinder, const struct unwind_frame *frame,
                         bool is_sp_exact, struct bare_exit *exit)
{
    u64 return_address;
    bool has_record = is_frame_record(unwinder, frame->bp, frame->sp, &return_address);
    bool is_in_chain = has_record && !is_in_compiled_code(unwinder, return_address);
    struct unwind_outlook outlook =
        unwind_look_ahead(unwinder, frame->ip, frame->is_interrupted, !is_in_chain);

    if (outlook.kind == OUTLOOK_FROM_SP && outlook.pops_bp && has_record && !is_sp_exact)
        outlook.kind = OUTLOOK_FROM_BP;
    if (outlook.kind == OUTLOOK_FROM_SP && exit_as_foreseen(unwinder, frame, outlook, exit))
        return true;
    if (!has_record)
        return exit_by_guess(unwinder, frame,
                             search_stack(unwinder, frame->sp, frame->sp + MAX_SEARCHED_SIZE, true),
                             exit);

    bool is_guess = outlook.kind == OUTLOOK_IN_FLUX;

    if (may_skip_a_frame(frame, outlook.kind, is_in_chain)) {
        u64 skipped =
            search_stack(unwinder, frame->sp, frame->bp, !may_be_frameless(frame, outlook.kind));

        if (skipped)
            return exit_by_guess(unwinder, frame, skipped, exit);
        is_guess |= frame->bp - frame->sp > MAX_SEARCHED_SIZE;
    }
    *exit = (struct bare_exit){frame->bp + WORD_SIZE, 0, true, is_guess};
    return unwind_read_word(unwinder, frame->bp, &exit->callers_bp);
}
