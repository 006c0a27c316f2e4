/* Decodes as much of an x86-64 instruction as tells its size, and its effect on rip, rsp and rbp.
 */
#pragma once

#include "lib/types.h"

#define INSTRUCTION_MAX_SIZE 15

enum instruction_kind {
    INSTRUCTION_PLAIN,
    INSTRUCTION_NOP,
    INSTRUCTION_ADDRESS, /* takes the address that lies `value` bytes past its end */
    INSTRUCTION_SYSCALL,

    INSTRUCTION_PUSH, /* of `operand` */
    INSTRUCTION_POP,
    INSTRUCTION_ADD_TO_SP,  /* rsp += value */
    INSTRUCTION_ADD_TO_BP,  /* rbp += value */
    INSTRUCTION_SP_FROM_BP, /* rsp = rbp + value */
    INSTRUCTION_BP_FROM_SP, /* rbp = rsp + value */
    INSTRUCTION_LEAVE,
    INSTRUCTION_SETS_SP, /* in any other way */
    INSTRUCTION_SETS_BP,

    INSTRUCTION_CALL, /* these three lead `value` bytes past their end */
    INSTRUCTION_JUMP,
    INSTRUCTION_BRANCH,
    INSTRUCTION_INDIRECT_CALL,
    INSTRUCTION_INDIRECT_JUMP,
    INSTRUCTION_TAIL_CALL, /* through a pointer at a fixed address, as in a PLT */
    INSTRUCTION_RETURN,
    INSTRUCTION_TRAP,
    INSTRUCTION_INVALID, /* or cut short */
};

struct unwind_instruction {
    u8 kind;    /* enum instruction_kind */
    u8 size;    /* never 0 */
    u8 operand; /* enum unwind_register; UNWIND_NOTHING if it is no register */
    s32 value;
};

struct unwind_instruction unwind_decode(struct bytes code);

static inline u64 instruction_target(struct unwind_instruction instruction, u64 address)
{
    return address + instruction.size + (u64)instruction.value;
}

/* Whether the instruction after it runs only if something else leads there. */
static inline bool instruction_ends_path(struct unwind_instruction instruction)
{
    return instruction.kind == INSTRUCTION_JUMP || instruction.kind >= INSTRUCTION_INDIRECT_JUMP;
}
