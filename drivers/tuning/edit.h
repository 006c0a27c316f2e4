/* A change to some bits of one of the calling CPU's registers, which can be taken back. */
#pragma once

#include "lib/types.h"

struct msr_edit {
    u32 msr; /* 0 for no change */
    bool is_made;
    u64 mask, bits;
    u64 original;
};

/* Each reads the register back, and is false unless it then holds the bits. Undo even so. */
bool msr_edit_make(struct msr_edit *edit);
bool msr_edit_undo(struct msr_edit *edit);
