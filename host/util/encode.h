/* Messages that the host makes, whose size only a user's input can push past a frame. */
#pragma once

#include "host/util/log.h"
#include "lib/wire/message.h"

static inline struct bytes encode_or_fail(const struct message_layout *layout, const void *message,
                                          u8 payload[FRAME_MAX_PAYLOAD])
{
    size_t size = message_encode(layout, message, payload, FRAME_MAX_PAYLOAD);

    if (!size)
        fail("message %u of the job does not fit in a frame; shorten its paths", layout->type);
    return (struct bytes){payload, size};
}
