/* What a function has done to the stack so far, and how each instruction changes that. */
#pragma once

#include "host/elf/cfi/builder.h"
#include "lib/unwind/instruction.h"

#define SHAPE_UNKNOWN_DEPTH (-1)

/* Zeroed, it is the shape at a function's first instruction. Depths are from the return address. */
struct frame_shape {
    s32 depth;                       /* of rsp, in bytes. Unknown only with a frame pointer. */
    u8 saved[UNWIND_REGISTER_COUNT]; /* of the caller's value, in words; 0 if it was not pushed */
    bool has_frame_pointer;          /* rbp points to its own saved value */
};

/* False if no function that keeps to the ABI would do this, or if its frame is then lost. */
bool shape_apply(struct frame_shape *shape, struct unwind_instruction instruction);

/* Whether both give the same rule. */
bool shapes_agree(const struct frame_shape *a, const struct frame_shape *b);

bool shape_is_at_entry(const struct frame_shape *shape);

/* Whether rsp may be where the ABI wants it at a call. */
bool shape_is_aligned(const struct frame_shape *shape);

struct cfi_rule shape_rule(const struct frame_shape *shape);
