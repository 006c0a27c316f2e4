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
    outbox_start(&channel->outbox, config->queue, config->queue_size);
}

void channel_begin_run(struct channel *channel, bool two_way)
{
    channel->run++;
    channel->two_way = two_way;
    channel->busy = true;
    channel->owes_status |= channel->peer.present;
    outbox_start(&channel->outbox, channel->config.queue, channel->config.queue_size);
}

void channel_send(struct channel *channel, u8 type, struct bytes payload)
{
    struct frame frame = {
        .type = type,
        .from_host = channel->config.is_host,
        .run = channel->run,
        .payload = payload,
    };

    outbox_add(&channel->outbox, frame);
    if (type == MSG_END || type == MSG_PANIC)
        channel->busy = false;
}

bool channel_receive(struct channel *channel, struct frame *frame)
{
    if (!inbox_take(&channel->inbox, frame))
        return false;
    frame->from_host = !channel->config.is_host;
    channel->peer.has_sent = true;
    channel->taken_since_status++;
    return true;
}

bool channel_is_flushed(const struct channel *channel)
{
    return channel->outbox.confirmed == channel->outbox.end && !channel->output.size;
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
    peer->has_answered = peer->has_sent = peer->probe_arrived = false;
    channel->probes_sent = 0;
    channel->owes_status = true;
    inbox_start(&channel->inbox, run, (u32)status->first);
    outbox_seek(&channel->outbox, 0);
    channel->outbox.limit = 0;
}

/* Moves on to a new run, or past frames that are gone, once all before them have been taken. */
static void follow(struct channel *channel, u32 run, const struct link_status_message *status)
{
    struct inbox *inbox = &channel->inbox;

    if (channel->config.skips_backlog) {
        inbox_start(inbox, run, (u32)status->end);
        channel->config.skips_backlog =
            status->peer_identity != channel->config.identity || status->flags & STATUS_BUSY;
    } else if (inbox->taken == inbox->next && (run != inbox->run || status->first > inbox->next)) {
        inbox_start(inbox, run, (u32)status->first);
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
        outbox_confirm(&channel->outbox, &status);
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
    else if (frame->type == MSG_LINK_PROBE)
        peer->probe_arrived = true;
    else if (peer->answers)
        inbox_put(&channel->inbox, frame);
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
