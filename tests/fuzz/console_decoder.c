/*
 * One end of the link against whatever a line may bring. A fuzzer cannot guess a checksum, so the
 * input is a script: raw bytes, frames that are sealed for it, sends, and time passing.
 */
#include <stdlib.h>

#include "host/link/sorter.h"
#include "lib/link/channel.h"
#include "lib/wire/cursor.h"
#include "tests/fuzz/fuzz.h"

enum step {
    STEP_RAW,
    STEP_BINARY,
    STEP_TEXT,
    STEP_STATUS,
    STEP_SEND,
    STEP_WAIT,
    STEP_NEW_RUN,
    STEP_COUNT,
};

static struct channel *channel;
static struct sorter sorter;
static u64 now;

static void settle(bool at_end)
{
    struct frame frame;

    while (channel_digest(channel, now, at_end, &frame))
        sorter_add(&sorter, &frame, now);
    while (channel_receive(channel, &frame))
        sorter_add(&sorter, &frame, now);
    while (sorter_take(&sorter, at_end, &frame))
        continue;
    for (size_t size; (size = channel_output(channel, now).size);)
        channel_wrote(channel, size);

    const struct send_queue *send_queue = &channel->send_queue;
    if (send_queue->first > send_queue->confirmed || send_queue->confirmed > send_queue->sent ||
        send_queue->sent > send_queue->end ||
        send_queue->sent - send_queue->confirmed > FRAMES_IN_FLIGHT)
        abort();
}

static void feed(struct bytes bytes)
{
    while (bytes.size) {
        size_t size;
        u8 *room = decoder_room(&channel->decoder, &size);

        size = MIN(size, bytes.size);
        memcpy(room, bytes.data, size);
        channel_filled(channel, size, now);
        settle(false);
        bytes = (struct bytes){bytes.data + size, bytes.size - size};
    }
}

static void feed_frame(struct reader *script, enum step step)
{
    static u8 sealed[FRAME_MAX_SIZE], text[TEXT_MAX_SIZE];
    struct frame frame = {.type = step == STEP_STATUS ? MSG_LINK_STATUS : get_byte(script)};

    frame.run = get_byte(script) % 4;
    frame.sequence = (u32)get_number(script);
    frame.payload = get_bytes(script);
    frame.payload.size = MIN(frame.payload.size, FRAME_MAX_PAYLOAD);

    struct bytes bytes = {sealed, frame_seal(&frame, sealed)};
    feed(step == STEP_TEXT ? (struct bytes){text, text_encode(bytes, text)} : bytes);
}

static void take_step(struct reader *script)
{
    static const u8 zeros[FRAME_MAX_PAYLOAD];
    enum step step = get_byte(script) % STEP_COUNT;

    if (step == STEP_RAW)
        feed(get_bytes(script));
    else if (step == STEP_SEND)
        channel_send(channel, MSG_INPUT, (struct bytes){zeros, (size_t)get_byte(script) * 64});
    else if (step == STEP_WAIT)
        now += get_byte(script) * (50 * NS_PER_MS);
    else if (step == STEP_NEW_RUN)
        channel_begin_run(channel, get_byte(script) % 2);
    else
        feed_frame(script, step);
    settle(false);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    static u8 queue[SEND_QUEUE_MIN_SIZE];
    struct reader script = reader_over((struct bytes){data, size});
    u8 choices = get_byte(&script);
    struct channel_config config = {
        .is_host = true,
        .is_slow = choices & 1,
        .skips_backlog = choices & 2,
        .encoding = (choices >> 2) % (ENCODING_BINARY + 1),
        .identity = 1,
        .queue = queue,
        .queue_size = sizeof(queue),
    };

    channel = xcalloc(1, sizeof(*channel));
    sorter = (struct sorter){0};
    channel_open(channel, &config, now = 0);
    while (!script.failed)
        take_step(&script);
    settle(true);
    sorter_free(&sorter);
    free(channel);
    return 0;
}
