/*
 * Puts CPython's frames into a stack: each after the C frame that runs it, so the leaf stays a real
 * address. Like the unwinder, it never faults, locks, allocates or waits.
 */
#pragma once

#include "lib/python/codes.h"

#define PYTHON_THREAD_SLOTS 256

/* One for each unwinder. Zero it, set `codes.send`, and set the other inputs before each walk. */
struct python_reader {
    struct python_codes codes;

    const struct python_layout_message *layout; /* which python_layout_is_usable() */
    u64 eval;                                   /* where that function lies in this process */
    u64 thread_pointer;                         /* its FS base, which is its pthread_self() */
    u32 thread;                                 /* any number that tells most threads apart */

    u64 thread_states[PYTHON_THREAD_SLOTS]; /* guesses, checked before use */
    u64 native[SAMPLE_MAX_USER_DEPTH];
};

/* False for a build that the host does not know, and for offsets that would lead us astray. */
bool python_layout_is_usable(const struct python_layout_message *layout);

/*
 * As `walk`, for a capacity of up to SAMPLE_MAX_USER_DEPTH. The stack stays whole only if each call
 * of the interpreter has its Python frames, and each Python frame its call.
 */
size_t python_walk(struct python_reader *reader, struct unwinder *unwinder, unwind_walk *walk,
                   u64 *frames, size_t capacity);
