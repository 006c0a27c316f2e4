/* The usual first instructions of a function, which the kernel can carry out for the program. */
#pragma once

#include "arch/trap.h"

struct prologue {
    u8 length; /* 0 for any other instruction */
    bool pushes;
    u8 source; /* by DWARF number */
};

struct prologue prologue_decode(struct bytes code);

/* Needs the kernel lock. False, with nothing changed, where the processor would trap. */
bool prologue_perform(struct prologue prologue, struct trap_frame *frame);
