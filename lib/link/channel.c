/* The channel's state, and what input does to it. channel_output.c decides what to send. */
#include "lib/link/channel.h"

#define PEER_GONE_AFTER (5 * NS_PER_SECOND)

/* A frame whose end was dropped hides those behind it. It is given up in a pause of the line. */
#define STUCK_AFTER (2 * NS_PER_SECOND)
#define LINE_PAUSE  (50 * NS_PER_MS)

void channel_open(struct channel *channel, const struct channel_config *config, u64 now)
{
    channel->config = *config;
    channel->run = config->identity;
    channel->two_way = true;
    channel->serial = 1;
    channel->owes_status = config->speaks_first;
    channel->status_at = channel->input_at = channel->peer.heard_at = now;
    send_queue_start(&channel->send_queue, config->queue, config->queue_size);
}

void channel_begin_run(struct channel *channel, bool two_way)
{
    channel->run++;
    channel->two_way = two_way;
    channel->busy = true;
    channel->owes_status |= channel->peer.present;
    send_queue_start(&channel->send_queue, channel->config.queue, channel->config.queue_size);
}

void channel_send(struct channel *channel, u8 type, struct bytes payload)
{
    struct frame frame = {
        .type = type,
        .from_host = channel->config.is_host,
        .run = channel->run,
        .payload = payload,
    };

    send_queue_add(&channel->send_queue, frame);
    if (type == MSG_END || type == MSG_PANIC)
        channel->busy = false;
}

bool channel_receive(struct channel *channel, struct frame *frame)
{
    if (!receive_queue_take(&channel->receive_queue, frame))
        return false;
    frame->from_host = !channel->config.is_host;
    channel->peer.has_sent = true;
    channel->taken_since_status++;
    return true;
}

bool channel_is_flushed(const struct channel *channel)
{
    return channel->send_queue.confirmed == channel->send_queue.end && !channel->output.size;
}

void channel_filled(struct channel *channel, size_t size, u64 now)
{
    decoder_filled(&channel->decoder, size);
    if (size)
        channel->input_at = now;
}

/* A newcomer has had nothing, so all that is still queued is kept for it. */
static void meet(struct channel *channel, u32 run, const struct link_status_message *status)
{
    struct channel_peer *peer = &channel->peer;

    peer->restarted |= peer->has_answered;
    peer->has_answered = peer->has_sent = peer->line_test_arrived = false;
    channel->line_tests_sent = 0;
    channel->owes_status = true;
    receive_queue_start(&channel->receive_queue, run, (u32)status->first);
    send_queue_seek(&channel->send_queue, 0);
    channel->send_queue.limit = 0;
}

/* Moves on to a new run, or past frames that are gone, once all before them have been taken. */
static void follow(struct channel *channel, u32 run, const struct link_status_message *status)
{
    struct receive_queue *receive_queue = &channel->receive_queue;

    if (channel->config.skips_backlog) {
        receive_queue_start(receive_queue, run, (u32)status->end);
        channel->config.skips_backlog =
            status->peer_identity != channel->config.identity || status->flags & STATUS_BUSY;
    } else if (receive_queue->taken == receive_queue->next &&
               (run != receive_queue->run || status->first > receive_queue->next)) {
        receive_queue_start(receive_queue, run, (u32)status->first);
        channel->owes_status = true;
    }
}

static void hear_status(struct channel *channel, const struct frame *frame)
{
    struct channel_peer *peer = &channel->peer;
    struct link_status_message status;

    if (!message_decode(&link_status_layout, frame, &status) || !status.identity)
        return;
    if (status.identity != peer->status.identity)
        meet(channel, frame->run, &status);
    follow(channel, frame->run, &status);

    bool answers = status.peer_identity == channel->config.identity;
    channel->owes_status |= (status.flags & STATUS_ASKS) || (answers && !peer->answers);
    peer->answers = answers;
    peer->has_answered |= answers;
    peer->present = true;
    peer->serial = frame->sequence;
    peer->status = status;
    if (answers && status.peer_run == channel->run)
        send_queue_confirm(&channel->send_queue, &status);
}

/* False if the frame is only overheard. */
static bool accept_frame(struct channel *channel, const struct frame *frame, u64 now)
{
    struct channel_peer *peer = &channel->peer;

    channel->owes_status |= !peer->heard;
    peer->heard = true;
    peer->heard_at = now;
    if (frame->type == MSG_LINK_STATUS)
        hear_status(channel, frame);
    else if (frame->type == MSG_LINE_TEST)
        peer->line_test_arrived = true;
    else if (peer->answers)
        receive_queue_put(&channel->receive_queue, frame);
    else
        return false;
    return true;
}

bool channel_digest(struct channel *channel, u64 now, bool at_end, struct frame *overheard)
{
    struct channel_peer *peer = &channel->peer;
    bool stuck = now - peer->heard_at > STUCK_AFTER && now - channel->input_at > LINE_PAUSE;
    enum frame_search result;

    while ((result = decoder_next(&channel->decoder, at_end || stuck, overheard)) !=
           FRAME_NEED_MORE) {
        if (overheard->from_host == channel->config.is_host)
            continue; /* the line echoes */
        if (result == FRAME_NEWER_VERSION)
            peer->newer_version = overheard->version;
        else if (!accept_frame(channel, overheard, now))
            return true;
    }
    if (now - peer->heard_at > PEER_GONE_AFTER)
        peer->present = false;
    return false;
}
