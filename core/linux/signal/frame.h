/* What a signal handler finds on its stack, and the way back. */
#pragma once

#include "core/linux/signal/signal.h"

/* The most stack that a frame takes. */
size_t signal_frame_size(void);

/* Saves `frame` and `old_mask` on the program's stack and aims `frame` at the handler. */
bool signal_frame_push(struct trap_frame *frame, const siginfo_t *info,
                       const struct signal_action *action, u64 old_mask);
