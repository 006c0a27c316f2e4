/* The usual first instructions of a function, which the kernel can carry out for the program. */
#pragma once

#include "arch/trap.h"

struct prologue {
    u8 length; /* 0 for any other instruction */
    bool pushes;
    u8 source; /* by DWARF number */
};

struct prologue prologue_decode(struct bytes code);

/* For one with a length, under the kernel lock. If false, it is left to the processor. */
bool prologue_perform(struct prologue prologue, struct trap_frame *frame);
