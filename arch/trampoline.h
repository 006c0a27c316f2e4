/* The code in which the other CPUs wake up, in real mode. */
#pragma once

#include "lib/types.h"

/* trampoline.asm knows the layout. */
struct trampoline_arguments {
    u32 page_root; /* must map the trampoline's page in place */
    u32 cr4;
    void *stack_top;
    void (*start)(void *argument);
    void *argument;
};

/* Copy the code to a page below 1 MiB. Its last bytes are the arguments. */
extern const u8 trampoline_start[], trampoline_arguments[];
