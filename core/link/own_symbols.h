/*
 * The kernel's symbols and code, as `image` baked them in. A board keeps its kernel while the host
 * is upgraded, so only the board can still say what it runs.
 */
#pragma once

#include "lib/wire/frame.h"

struct bytes own_build_id(void);

/* Takes them off the front of the image's frames. */
void own_symbols_take(struct bytes *baked);

/* True if the frame was a request for them. */
bool own_symbols_answer(const struct frame *frame);
