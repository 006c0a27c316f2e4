/* The frames that have arrived and not been taken, put back in order. */
#pragma once

#include "lib/link/send_queue.h"

struct inbox_slot {
    bool full;
    u8 type;
    u16 size;
};

struct inbox {
    u32 run;
    u32 taken; /* the next frame to hand out */
    u32 next;  /* the first that has not arrived */
    struct inbox_slot slots[FRAMES_IN_FLIGHT];
    u8 payloads[FRAMES_IN_FLIGHT][FRAME_MAX_PAYLOAD];
};

/* Empties it, to wait for frame `sequence` of `run`. */
void inbox_start(struct inbox *inbox, u32 run, u32 sequence);

/* Passes over a frame of another run, one that it has had, and one that it has no room for. */
void inbox_put(struct inbox *inbox, const struct frame *frame);

/* The payload is valid until the next inbox_put(). */
bool inbox_take(struct inbox *inbox, struct frame *frame);

/* Fills in `peer_run`, `next`, `room` and `held`. */
void inbox_describe(const struct inbox *inbox, struct link_status_message *status);
