/*
 * One end of the link, the same for kernel and host: numbered frames, confirmed and sent again
 * where the other side answers. It touches no device and no clock; times are in ns, from any start.
 * See docs/link-protocol.md.
 */
#pragma once

#include "lib/link/decoder.h"
#include "lib/link/receive_queue.h"

/* With one byte in 10,000 damaged, each of these loses about one frame in twenty. */
#define SERIAL_PAYLOAD_SIZE  512
#define ONE_WAY_PAYLOAD_SIZE 320 /* as text */

struct channel_config {
    bool is_host;
    bool is_slow;       /* a serial line, on which statuses must be rationed */
    bool speaks_first;  /* announce ourselves while nobody is there */
    bool skips_backlog; /* pass over all that the other side sends until it is between runs */
    bool takes_jobs;
    u32 identity; /* not 0, and unlike that of any earlier boot or command */
    enum link_encoding encoding;
    u8 *queue;
    size_t queue_size; /* SEND_QUEUE_MIN_SIZE or more */
};

/* What we know of the other side. */
struct channel_peer {
    bool heard;        /* a frame of any kind */
    bool present;      /* a status, lately */
    bool answers;      /* that status named us */
    bool has_answered; /* ever */
    bool restarted;    /* another has taken the place of one that answered */
    bool has_sent;     /* numbered frames */
    bool line_test_arrived;
    u8 newer_version; /* of a frame that we could not read, or 0 */
    u32 serial;       /* of its last status */
    u64 heard_at;
    struct link_status_message status;
};

struct channel {
    struct channel_config config;
    struct channel_peer peer;
    u32 run;
    bool two_way; /* frames wait for the other side, however long it is away */
    bool busy;

    u32 serial; /* of our next status */
    u64 status_at;
    bool owes_status;
    bool must_ask;
    u32 frames_since_status; /* sent */
    u32 taken_since_status;
    u8 line_tests_sent;
    bool just_tested;

    u64 input_at;
    struct bytes output; /* what is left of `staged` */
    struct send_queue send_queue;
    struct receive_queue receive_queue;
    struct decoder decoder;
    u8 staged[TEXT_MAX_SIZE];
};

/* `channel` must be zeroed. It starts with an empty two-way run, numbered as the identity. */
void channel_open(struct channel *channel, const struct channel_config *config, u64 now);

/* Drops what is left of the last run. A one-way run is also sent while nobody answers. */
void channel_begin_run(struct channel *channel, bool two_way);

/* Queues a frame. Ask send_queue_has_room() first. */
void channel_send(struct channel *channel, u8 type, struct bytes payload);

/* The other side's next frame, in order and once. Valid until the next channel_digest(). */
bool channel_receive(struct channel *channel, struct frame *frame);

/* Whether all has been written, and confirmed if anybody is to confirm it. */
bool channel_is_flushed(const struct channel *channel);

/* Whether frames leave without waiting for confirmation. */
static inline bool channel_is_alone(const struct channel *channel)
{
    return !channel->two_way && !channel->peer.present;
}

/* Input: read into decoder_room(&channel->decoder), say how much, and digest until false. */
void channel_filled(struct channel *channel, size_t size, u64 now);

/*
 * Acts on the input. Stops with true at each frame of a sender that does not hear us, which comes
 * as it is: perhaps twice or out of order. `at_end` says that no more input will come.
 */
bool channel_digest(struct channel *channel, u64 now, bool at_end, struct frame *overheard);

/* Output: the bytes to write next, which are one frame or the rest of one; and how many went. */
struct bytes channel_output(struct channel *channel, u64 now);
void channel_wrote(struct channel *channel, size_t size);
