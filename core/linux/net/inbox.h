/* What a socket has been sent: its bytes, and letters that divide them and say who sent them. */
#pragma once

#include "core/linux/fs/byte_queue.h"
#include "core/linux/net/address.h"
#include "core/linux/net/rights.h"

#define FROM_OPTIONS (-1)

/* All that goes with a message but its bytes. */
struct envelope {
    struct rights *rights;        /* counted; or NULL */
    struct ucred credentials;     /* all zero for the sender's own */
    s16 hop_limit, traffic_class; /* or FROM_OPTIONS */
    bool is_addressed, is_cut;
    bool has_local_ip;
    struct ip local_ip;     /* what a datagram is sent from, or was sent to */
    struct address address; /* of the other side */
};

struct letter {
    struct list_link link;
    size_t size;
    struct envelope envelope;
};

struct inbox {
    struct byte_queue bytes;
    struct list letters;
    size_t load; /* what counts against a buffer's size: the bytes, and some for each letter */
};

/* It leaves the addresses alone, which are most of it. */
static inline void envelope_start(struct envelope *envelope)
{
    envelope->rights = NULL;
    envelope->credentials = (struct ucred){0};
    envelope->hop_limit = envelope->traffic_class = FROM_OPTIONS;
    envelope->is_addressed = envelope->is_cut = envelope->has_local_ip = false;
}

static inline struct letter *inbox_first(const struct inbox *inbox)
{
    return list_first(&inbox->letters, struct letter, link);
}

/* These add the transfer's next `size` bytes, or nothing: to a new letter, or to the last one. */
s64 inbox_add(struct inbox *inbox, struct transfer *from, size_t size,
              const struct envelope *envelope);
s64 inbox_extend(struct inbox *inbox, struct transfer *from, size_t size);

/* Drops bytes of the first letter, and the letter with the last of them. */
void inbox_drop(struct inbox *inbox, size_t size);
void inbox_clear(struct inbox *inbox);
