/* The frames that have arrived and not been taken, put back in order. */
#pragma once

#include "lib/link/send_queue.h"

struct receive_queue_slot {
    bool full;
    u8 type;
    u16 size;
};

struct receive_queue {
    u32 run;
    u32 taken; /* the next frame to hand out */
    u32 next;  /* the first that has not arrived */
    struct receive_queue_slot slots[FRAMES_IN_FLIGHT];
    u8 payloads[FRAMES_IN_FLIGHT][FRAME_MAX_PAYLOAD];
};

/* Empties it, to wait for frame `sequence` of `run`. */
void receive_queue_start(struct receive_queue *queue, u32 run, u32 sequence);

/* Passes over a frame of another run, one that it has had, and one that it has no room for. */
void receive_queue_put(struct receive_queue *queue, const struct frame *frame);

/* The payload is valid until the next receive_queue_put(). */
bool receive_queue_take(struct receive_queue *queue, struct frame *frame);

/* Fills in `peer_run`, `next`, `room` and `held`. */
void receive_queue_describe(const struct receive_queue *queue, struct link_status_message *status);
