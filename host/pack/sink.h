/* Where a job's frames go: into an image, or down a link. */
#pragma once

#include "lib/wire/message.h"

struct frame_sink {
    void (*put)(void *context, u8 type, struct bytes payload);
    void *context;
    size_t payload_size; /* the size to cut bulk data to; any frame is accepted */
};

void sink_message(const struct frame_sink *sink, const struct message_layout *layout,
                  const void *message);

/* How much bulk data to put in one message. */
static inline size_t sink_piece_size(const struct frame_sink *sink)
{
    return sink->payload_size - MESSAGE_HEADROOM;
}

struct baked;

struct frame_sink sink_into_baked(struct baked *baked);
