/* Finds the frame of code that has no rule, from what the code is about to do with it. */
#pragma once

#include "lib/unwind/lookup.h"

/*
 * Reads on from `ip` along a few paths, for a bounded number of instructions. Unless `is_thorough`,
 * it gives up soon after a call.
 */
struct unwind_outlook unwind_look_ahead(struct unwinder *unwinder, u64 ip, bool is_interrupted,
                                        bool is_thorough);
