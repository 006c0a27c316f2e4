/* What a channel sends next, and in which encoding. */
#include "lib/link/channel.h"

#include "lib/link/line_test.h"
#include "lib/string.h"

#define STATUS_MAX_SIZE   (FRAME_OVERHEAD + 2 * sizeof(struct link_status_message))
#define FRAMES_PER_STATUS (FRAMES_IN_FLIGHT / 4)
#define MAX_LINE_TESTS    4
#define BINARY_ATTEMPTS   3

/* How long after the last status the next one is due. */
#define SLOW_LINE_ASKING    (100 * NS_PER_MS)
#define FAST_LINE_ASKING    (2 * NS_PER_MS)
#define HEARTBEAT           NS_PER_SECOND
#define FIRST_ANNOUNCEMENTS (250 * NS_PER_MS)
#define LAST_ANNOUNCEMENTS  (4 * NS_PER_SECOND)
#define ANNOUNCEMENT_DECAY  16

static bool line_is_clean(const struct channel *channel)
{
    const struct channel_peer *peer = &channel->peer;

    return peer->present && peer->answers && peer->status.flags & STATUS_CLEAN;
}

/* A frame that keeps failing may hold something that the console eats, so text is tried too. */
static bool goes_as_text(const struct channel *channel, struct bytes sealed, unsigned attempt)
{
    if (channel->config.encoding != ENCODING_AUTO)
        return channel->config.encoding == ENCODING_TEXT;
    return !line_is_clean(channel) || attempt % (BINARY_ATTEMPTS + 1) == 0 ||
           holds_console_escape(sealed);
}

static void stage(struct channel *channel, struct bytes sealed, unsigned attempt)
{
    channel->output = (struct bytes){channel->staged, sealed.size};
    if (goes_as_text(channel, sealed, attempt))
        channel->output.size = text_encode(sealed, channel->staged);
    else
        memcpy(channel->staged, sealed.data, sealed.size);
}

static bool needs_answer(const struct channel *channel)
{
    return channel->must_ask || !channel->peer.present || !channel->peer.answers ||
           channel->send_queue.confirmed != channel->send_queue.end;
}

static u64 status_interval(const struct channel *channel, u64 now)
{
    const struct channel_peer *peer = &channel->peer;

    if (!peer->present || !peer->answers) {
        u64 decayed = (now - peer->heard_at) / ANNOUNCEMENT_DECAY;

        if (!channel->config.speaks_first && !(channel->config.is_host && peer->heard))
            return UINT64_MAX;
        if (channel_is_alone(channel) && channel->frames_since_status)
            return HEARTBEAT; /* the frames announce us, and need the line */
        return MIN(MAX(decayed, FIRST_ANNOUNCEMENTS), LAST_ANNOUNCEMENTS);
    }
    if (!needs_answer(channel))
        return HEARTBEAT;
    return !channel->config.is_slow && channel->frames_since_status ? FAST_LINE_ASKING
                                                                    : SLOW_LINE_ASKING;
}

static bool status_is_due(const struct channel *channel, u64 now)
{
    return channel->owes_status || channel->taken_since_status >= FRAMES_PER_STATUS ||
           (channel->peer.present && channel->frames_since_status >= FRAMES_PER_STATUS) ||
           now - channel->status_at >= status_interval(channel, now);
}

static void stage_status(struct channel *channel, u64 now)
{
    const struct channel_peer *peer = &channel->peer;
    struct link_status_message status = {
        .identity = channel->config.identity,
        .flags = (needs_answer(channel) ? STATUS_ASKS : 0) |
                 (peer->line_test_arrived ? STATUS_CLEAN : 0) | (channel->busy ? STATUS_BUSY : 0) |
                 (channel->config.takes_jobs ? STATUS_TAKES_JOBS : 0),
        .first = channel->send_queue.first,
        .end = channel->send_queue.end,
        .backlog = channel->send_queue.end_position - channel->send_queue.sent_position,
        .peer_identity = peer->present ? peer->status.identity : 0,
        .echo = peer->serial,
    };
    u8 sealed[STATUS_MAX_SIZE];
    u8 *payload = sealed + FRAME_HEADER_SIZE;

    /* An answer never asks, or two sides that both wait would fill the line with statuses. */
    if (channel->owes_status && peer->status.flags & STATUS_ASKS && !channel->just_tested)
        status.flags &= ~(u64)STATUS_ASKS;
    receive_queue_describe(&channel->receive_queue, &status);

    size_t size =
        message_encode(&link_status_layout, &status, payload, sizeof(sealed) - FRAME_OVERHEAD);
    struct frame frame = {
        .type = MSG_LINK_STATUS,
        .from_host = channel->config.is_host,
        .run = channel->run,
        .sequence = channel->serial++,
        .payload = {payload, size},
    };
    stage(channel, (struct bytes){sealed, frame_seal(&frame, sealed)}, 1);
    if (status.flags & STATUS_ASKS || !needs_answer(channel)) {
        channel->status_at = now;
        channel->frames_since_status = 0;
    }
    channel->taken_since_status = 0;
    channel->owes_status = channel->just_tested = false;
}

static bool line_test_is_due(const struct channel *channel)
{
    return channel->config.encoding == ENCODING_AUTO && channel->peer.present &&
           channel->peer.answers && !line_is_clean(channel) && !channel->just_tested &&
           channel->line_tests_sent < MAX_LINE_TESTS;
}

static void stage_line_test(struct channel *channel)
{
    size_t size = line_test_seal(channel->config.is_host, channel->staged);

    channel->output = (struct bytes){channel->staged, size};
    channel->line_tests_sent++;
    channel->just_tested = channel->owes_status = true;
}

static void stage_frame(struct channel *channel)
{
    struct bytes sealed;
    unsigned attempt = channel_is_alone(channel)
                           ? send_queue_take_unconfirmed(&channel->send_queue, &sealed)
                           : send_queue_take(&channel->send_queue, channel->serial, &sealed);

    if (attempt) {
        stage(channel, sealed, attempt);
        channel->frames_since_status++;
    }
}

struct bytes channel_output(struct channel *channel, u64 now)
{
    if (channel->output.size)
        return channel->output;
    if (!status_is_due(channel, now))
        stage_frame(channel);
    else if (line_test_is_due(channel))
        stage_line_test(channel);
    else
        stage_status(channel, now);
    return channel->output;
}

void channel_wrote(struct channel *channel, size_t size)
{
    channel->output.data += size;
    channel->output.size -= size;
}
