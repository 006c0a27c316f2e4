/* Walks ring 0 by frame pointers. It reads only inside the stack's bounds, so it cannot fault. */
#pragma once

#include "core/sched/thread.h"

/* Stores the frame's rip and then return addresses; returns how many. `thread` may be NULL. */
size_t kernel_stack_walk(const struct trap_frame *frame, const struct thread *thread, u64 *frames,
                         size_t capacity);

/* For a panic, on a stack whose bounds nobody knows: it keeps to pages that are mapped. */
size_t kernel_stack_walk_any(const struct trap_frame *frame, u64 *frames, size_t capacity);
