/* One step from a frame to its caller, by any kind of rule. */
#pragma once

#include "lib/unwind/lookup.h"

struct unwind_frame {
    u64 ip, sp, bp;
    bool is_interrupted; /* rather than in a call */
};

struct unwind_stepper {
    struct unwinder *unwinder;
    bool may_fall_back; /* to frame pointers, in code with no rule */
    bool has_guessed;
    /* Few stacks depend on rbx or r12 to r15, so a walk follows them only on its second try. */
    bool tracks_all, wants_all;
    bool has_left_registers; /* they are not this frame's, even if it counts as interrupted */
    bool left_exact_frame;   /* the last step was from an address that follows no call */
    unsigned descents;
    u64 inexact_sp; /* what a frame pointer gave: the callee may have made room above its frame */
    struct unwind_frame frame;
    /*
     * Those of the last interrupted frame. Where a frame in a call needs one that is not
     * callee-saved, it is assembly whose helpers leave that register alone.
     */
    const u64 *registers;
    u64 own_registers[UNWIND_REGISTER_COUNT];
};

void unwind_stepper_start(struct unwind_stepper *stepper, struct unwinder *unwinder,
                          bool may_fall_back, bool tracks_all);

/* Moves `frame` to its caller, or sets the unwinder's `end` and returns false. */
bool unwind_step(struct unwind_stepper *stepper, const struct unwind_rule *rule);

/* For unwind_rule_before(). */
static inline u64 unwind_rule_key(const struct unwind_frame *frame)
{
    return frame->ip + frame->is_interrupted;
}
