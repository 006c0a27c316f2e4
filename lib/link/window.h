/*
 * The memory window: a header and three rings of binary frames. The kernel lays it out, since a
 * host cannot know when the machine's memory was last reset. Neither side trusts the other's
 * counts.
 */
#pragma once

#include "lib/types.h"

#define WINDOW_MIN_SIZE    MIB
#define WINDOW_MAX_SIZE    (4 * GIB)
#define WINDOW_HEADER_SIZE (4 * KIB)

/* Each counts bytes for ever, in a cache line of its own. */
struct ring_counts {
    _Alignas(64) u64 written;
    _Alignas(64) u64 read;
};

struct window_header {
    u64 magic;
    u64 size;
    u64 pulse; /* changes while the kernel runs, which tells a live window from a dump */
    struct ring_counts to_kernel, to_host, spill;
};

struct window_ring {
    struct ring_counts *counts;
    u8 *data;
    u64 size;
};

struct window {
    struct window_header *header;
    struct window_ring to_kernel, to_host;
    /* With no host, `to_host` keeps the start of a run that outgrows it, and this its end. */
    struct window_ring spill;
};

/* For the kernel. `size` is from WINDOW_MIN_SIZE to WINDOW_MAX_SIZE. */
void window_create(struct window *window, void *memory, u64 size);

/* For the host. False if no kernel has laid out these bytes, or they are only part of a window. */
bool window_find(struct window *window, void *memory, u64 size);

void window_beat(struct window *window);
u64 window_pulse(const struct window *window);

/* Writes all of `bytes` or nothing. */
bool window_write(struct window_ring *ring, struct bytes bytes);

/* Writes over the oldest bytes, read or not. */
void window_overwrite(struct window_ring *ring, struct bytes bytes);

size_t window_read(struct window_ring *ring, u8 *out, size_t capacity);

/* Goes back to the oldest byte that is still there. */
void window_rewind(struct window_ring *ring);
