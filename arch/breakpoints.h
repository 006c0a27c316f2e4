/* This CPU's four instruction breakpoints. One that is hit raises #DB before its instruction. */
#pragma once

#include "lib/types.h"

#define BREAKPOINT_COUNT 4

/* An address of 0 switches it off. To go on past a hit, set FLAGS_RESUME in the frame. */
void breakpoint_set(unsigned slot, u64 address);

/* Once for each #DB: whether a breakpoint raised it, rather than the program's own trap flag. */
bool breakpoint_take_hit(u64 rflags);
