/*
 * Finished slices (lib/wire/pt.h) on their way to the link. One queue serves all CPUs, so a
 * thread's slices stay in order when it moves, and the host needs no index.
 */
#pragma once

#include "core/capture/pt/buffer.h"

struct pt_slice {
    struct pt_buffer *buffer;
    u64 start, end; /* positions */
    u64 time;
    u32 thread, ordinal, pauses;
    u16 cpu;
    bool is_cut;
    const struct pt_settings *settings;
};

/* False if there is no memory. */
bool pt_slices_begin(void);
void pt_slices_release(void);

/* Safe in the NMI handler. If the queue is full, the oldest slice is lost. */
void pt_slices_add(const struct pt_slice *slice);

/* Whether the program should wait for the link; and whether another slice would lose one. */
bool pt_slices_are_short(void);
bool pt_slices_are_full(void);

/* The rest is for the service CPU. */
bool pt_slices_are_sent(void);

/* Sends one piece, and frees its room. False if there is nothing to do now. */
bool pt_slices_send(u64 snapshot);
