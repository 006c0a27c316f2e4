/* What the instructions themselves tell about a frame whose code has no unwind rule. */
#pragma once

#include "lib/unwind/step.h"

/* Whether the frame is the trampoline that calls rt_sigreturn. */
bool bare_code_is_signal_return(struct unwinder *unwinder, const struct unwind_frame *frame);

/*
 * Finds the return address of an interrupted frame that has no frame pointer of its own: in a
 * prologue, an epilogue, a PLT stub or assembly that only pushes. False if rbp is the better guide.
 */
bool bare_code_find_return_slot(struct unwinder *unwinder, const struct unwind_frame *frame,
                                u64 *slot);

/* The caller's rbp, which such a frame may have pushed below `return_slot` and then reused. */
u64 bare_code_callers_bp(struct unwinder *unwinder, const struct unwind_frame *frame,
                         u64 return_slot);
