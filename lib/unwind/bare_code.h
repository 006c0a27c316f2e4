/* Steps out of code that has no unwind rule: generated code, and assembly that defies analysis. */
#pragma once

#include "lib/unwind/step.h"

/* Whether the frame is the trampoline that calls rt_sigreturn. */
bool bare_code_is_signal_return(struct unwinder *unwinder, const struct unwind_frame *frame);

/* Whether the instruction before `address` could be a call, in executable memory. */
bool bare_code_follows_call(struct unwinder *unwinder, u64 address);

struct bare_exit {
    u64 return_slot;
    u64 callers_bp;
    bool is_by_frame_pointer;
    bool is_guess; /* a frame may be missing, or be an old one */
};

/* False if nothing on the stack looks like a return address. */
bool bare_code_find_exit(struct unwinder *unwinder, const struct unwind_frame *frame,
                         bool is_sp_exact, struct bare_exit *exit);
