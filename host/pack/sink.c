#include "host/pack/sink.h"

#include "host/pack/bake.h"
#include "host/util/encode.h"

void sink_message(const struct frame_sink *sink, const struct message_layout *layout,
                  const void *message)
{
    u8 payload[FRAME_MAX_PAYLOAD];

    sink->put(sink->context, layout->type, encode_or_fail(layout, message, payload));
}

static void put_baked(void *baked, u8 type, struct bytes payload)
{
    bake_frame(baked, type, payload);
}

struct frame_sink sink_into_baked(struct baked *baked)
{
    return (struct frame_sink){put_baked, baked, FRAME_MAX_PAYLOAD};
}
