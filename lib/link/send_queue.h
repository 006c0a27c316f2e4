/*
 * The send queue: sealed frames in a ring. A frame stays after it is confirmed, until its room is
 * needed, so that a host that comes late can still have it.
 *
 *     first <= confirmed <= sent <= end
 */
#pragma once

#include "lib/link/messages.h"

#define FRAMES_IN_FLIGHT    64 /* one for each bit of a status's `held` */
#define SEND_QUEUE_MIN_SIZE (16 * FRAME_MAX_SIZE)

struct flight {
    u64 position;
    u32 stamp; /* the first status sent after it */
    u32 attempts;
    bool lost;
};

/* Positions count bytes for ever; the ring holds them modulo its size. */
struct send_queue {
    u8 *memory;
    size_t size;
    u32 first, confirmed, sent, end;
    u32 limit; /* the other side has room for the frames before this one */
    u64 first_position, sent_position, end_position;
    u64 resent;
    struct flight flights[FRAMES_IN_FLIGHT];
};

/* Empties the queue. The next frame is number 0. */
void send_queue_start(struct send_queue *queue, u8 *memory, size_t size);

/* The bytes that are still needed. */
u64 send_queue_unconfirmed_size(const struct send_queue *queue);

/* Whether a frame of any size fits, with a few to spare for a panic. */
bool send_queue_has_room(const struct send_queue *queue);

/* Numbers and queues the frame. If there is no room at all, the oldest frames are given up. */
void send_queue_add(struct send_queue *queue, struct frame frame);

/*
 * Carries on from frame `sequence`, or from the nearest that it has, as if all before had arrived.
 */
void send_queue_seek(struct send_queue *queue, u64 sequence);

/* Learns from the other side's status what has arrived and what was lost. */
void send_queue_confirm(struct send_queue *queue, const struct link_status_message *status);

/*
 * A lost frame, else a new one that the other side has room for. Returns which attempt at that
 * frame this is, or 0 if there is neither.
 */
u32 send_queue_take(struct send_queue *queue, u32 stamp, struct bytes *sealed);

/* The next frame, which counts as confirmed at once. For when nobody answers. */
bool send_queue_take_unconfirmed(struct send_queue *queue, struct bytes *sealed);
