/* One x86-64 instruction, decoded and written in AT&T syntax. */
#pragma once

#include "lib/types.h"

#define LONGEST_INSTRUCTION 15

enum flow_kind {
    FLOW_ON,
    FLOW_CONDITIONAL,
    FLOW_JUMP,
    FLOW_CALL,
};

struct instruction {
    u8 size; /* 1 for what is no instruction */
    enum flow_kind flow;
    u64 target; /* of a direct branch; else 0 */
    u64 data;   /* what a memory operand refers to, where it is relative to RIP; else 0 */
};

struct instruction_text {
    char text[128];
};

/* `code` lies at `address`, and may run on past the instruction. */
struct instruction instruction_decode(struct bytes code, u64 address);

/* "(bad)" for what is no instruction. */
struct instruction_text instruction_format(struct bytes code, u64 address);
