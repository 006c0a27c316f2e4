#include "lib/unwind/bare_code.h"

/* Instructions as the low bytes of a little-endian word. */
#define PUSH_RBP        0x55
#define RET             0xc3
#define REP_RET         0xc3f3
#define ENDBR64         0xfa1e0ff3
#define JMP_THROUGH_RIP 0x25ff
#define BND_PREFIX      0xf2
#define CALL_RELATIVE   0xe8
#define INDIRECT_GROUP  0xff
#define MOV_15_TO_RAX   0x0000000fc0c748 /* rt_sigreturn's number */
#define MOV_TO_RAX_SIZE 7
#define SYSCALL         0x050f
#define SYSCALL_SIZE    2
#define MODRM_OPERATION 0x38
#define MODRM_CALL      0x10

#define MAX_PUSHES          16 /* the six callee-saved registers, and a few locals */
#define SHORT_FUNCTION_SIZE 96 /* as glibc's clone(), whose rules stop at its syscall */
#define USUAL_FRAME_SIZE    (4 * KIB)
#define LARGE_FRAME_SIZE    (256 * KIB)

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

static bool is_plt_jump(u64 code)
{
    if ((u32)code == ENDBR64)
        code >>= 32;
    if ((u8)code == BND_PREFIX)
        code >>= 8;
    return (u16)code == JMP_THROUGH_RIP;
}

static bool has_rule(struct unwinder *unwinder, u64 address)
{
    const struct unwind_rule *rule = unwind_rule_at(unwinder, address)->rule;

    return rule && rule->kind != UNWIND_RULE_NONE;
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

/* Tells a return address from a saved register, and from most that earlier calls left behind. */
static bool follows_call_to(struct unwinder *unwinder, u64 address, u64 ip)
{
    if (!has_rule(unwinder, address - 1))
        return false;

    u64 code = code_at(unwinder, address - WORD_SIZE);
    u64 target = address + (u64)(s32)(code >> 32);

    if ((u8)(code >> 24) == CALL_RELATIVE && unwind_mapping_at(unwinder->code, target))
        return ip - target < SHORT_FUNCTION_SIZE || !has_rule(unwinder, target) ||
               is_plt_jump(code_at(unwinder, target));
    return ends_in_indirect_call(code);
}

static bool search_past_pushes(struct unwinder *unwinder, const struct unwind_frame *frame,
                               u64 *slot)
{
    u64 word;

    for (*slot = frame->sp; *slot != frame->sp + MAX_PUSHES * WORD_SIZE; *slot += WORD_SIZE) {
        if (*slot == frame->bp || !unwind_read_word(unwinder, *slot, &word))
            return false;
        if (follows_call_to(unwinder, word, frame->ip))
            return true;
    }
    return false;
}

bool bare_code_find_return_slot(struct unwinder *unwinder, const struct unwind_frame *frame,
                                u64 *slot)
{
    u64 code = code_at(unwinder, frame->ip);
    u64 top;

    *slot = frame->sp;
    if ((u32)code == ENDBR64 || (u8)code == RET || (u16)code == REP_RET || is_plt_jump(code))
        return true;

    /* A file with a table has no rules in its assembly. The vDSO and JIT code keep rbp. */
    const struct unwind_mapping *mapping = unwind_mapping_at(unwinder->code, frame->ip);
    bool keeps_rbp = !mapping->table && frame->bp - frame->sp < USUAL_FRAME_SIZE;

    if (!keeps_rbp && search_past_pushes(unwinder, frame, slot))
        return true;
    *slot = frame->sp;
    if ((u8)code == PUSH_RBP)
        return true;

    /* Between `push %rbp` and `mov %rsp, %rbp`, whatever the compiler has put there. */
    *slot += WORD_SIZE;
    return unwind_read_word(unwinder, frame->sp, &top) && top == frame->bp &&
           unwind_read_word(unwinder, *slot, &top) && unwind_mapping_at(unwinder->code, top);
}

static bool is_frame_record(struct unwinder *unwinder, u64 address, u64 above)
{
    u64 return_address;

    return address - above < LARGE_FRAME_SIZE &&
           unwind_read_word(unwinder, address + WORD_SIZE, &return_address) &&
           unwind_mapping_at(unwinder->code, return_address);
}

u64 bare_code_callers_bp(struct unwinder *unwinder, const struct unwind_frame *frame,
                         u64 return_slot)
{
    u64 pushed;

    if (is_frame_record(unwinder, frame->bp, return_slot))
        return frame->bp;
    for (u64 slot = frame->sp; slot != return_slot; slot += WORD_SIZE)
        if (unwind_read_word(unwinder, slot, &pushed) &&
            is_frame_record(unwinder, pushed, return_slot))
            return pushed;
    return frame->bp;
}
