/* Whether an instruction enters or leaves a frame. */
#pragma once

#include "lib/types.h"

enum transfer {
    TRANSFER_NONE,
    TRANSFER_CALL,
    TRANSFER_RETURN,
};

/* Of near calls and returns, by the first `size` bytes of the instruction: at least 2. */
enum transfer transfer_of(const u8 *code, size_t size);
