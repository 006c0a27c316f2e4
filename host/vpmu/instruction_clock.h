/* A clock that counts the instructions of ring 3, for --deterministic. No silicon has it. */
#pragma once

#include "host/vpmu/base.h"

struct cpu;

struct instruction_clock {
    u64 control;
    u64 offset; /* the time, less the instructions */
    u64 alarm;  /* 0 for none */
};

/* If so, it answers RDTSC in ring 3. */
bool instruction_clock_is_on(const struct cpu *cpu);
u64 instruction_clock_now(const struct cpu *cpu);

/* Between blocks: rings the alarm, or asks to be woken for it. True if it rang. */
bool instruction_clock_attend(struct cpu *cpu);
