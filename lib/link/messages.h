/* The link's own messages. None of them belongs in a trace. See docs/link-protocol.md. */
#pragma once

#include "lib/wire/message.h"

enum link_message_type {
    MSG_LINK_STATUS = MSG_FIRST_LINK, /* not numbered; the channel keeps these two to itself */
    MSG_LINE_TEST,
    MSG_LINK_SETUP,   /* baked into an image, as its first frame */
    MSG_HELD_REQUEST, /* from the host, between jobs, with no payload */
    MSG_HELD,
    MSG_KERNEL_SYMBOLS_REQUEST, /* like MSG_HELD_REQUEST */
    MSG_KERNEL_SYMBOLS,         /* the payload is the next piece of the pack, or empty at its end */
};

static inline bool is_link_message(u8 type)
{
    return type >= MSG_FIRST_LINK && type < MSG_FIRST_COUNTERS;
}

enum link_transport {
    TRANSPORT_SERIAL,
    TRANSPORT_WINDOW,
    TRANSPORT_STICK,
};

enum link_encoding {
    ENCODING_AUTO, /* text, then binary once the other side has seen that the line is clean */
    ENCODING_TEXT,
    ENCODING_BINARY,
};

enum uart_place {
    UART_ANYWHERE, /* SPCR, DBG2, the legacy ports, PCI: the first that answers */
    UART_AT_PORT,
    UART_IN_MEMORY,
    UART_ON_PCI, /* the first PCI serial device */
};

/* Zero is the default of every member, and an image without this message has them all. */
struct link_setup_message {
    u64 transport;     /* enum link_transport */
    u64 host_expected; /* send nothing until a host answers: the link is two-way from the start */
    u64 encoding;      /* enum link_encoding; a window is always binary */
    u64 baud;          /* 0: as SPCR says, else DEFAULT_BAUD */
    u64 uart_place;    /* enum uart_place */
    u64 uart_address;
    u64 uart_stride;    /* bytes from one register to the next */
    u64 uart_clock;     /* Hz */
    u64 window_address; /* of a reserved physical range; 0 for the ivshmem device */
    u64 window_size;
};
MESSAGE(link_setup, MSG_LINK_SETUP, transport, host_expected, encoding, baud, uart_place,
        uart_address, uart_stride, uart_clock, window_address, window_size);

#define DEFAULT_BAUD 115200
#define MAX_BAUD     3000000

/* The frame's `run` is the stream that its sender sends, and `sequence` counts its statuses. */
struct link_status_message {
    u64 identity; /* of the sender: new with each boot and each host command */
    u64 flags;    /* STATUS_* */
    u64 first;    /* the oldest frame that it can still send */
    u64 end;      /* how many frames its run has so far */
    u64 backlog;  /* bytes queued and not yet sent */

    /* What it knows of the other side. */
    u64 peer_identity;
    u64 peer_run;
    u64 echo; /* the sequence of the last status that it heard */
    u64 next; /* every frame before this one has arrived */
    u64 room; /* how many frames from `next` on it can take */
    u64 held; /* bit n: frame next + n has arrived */
};
MESSAGE(link_status, MSG_LINK_STATUS, identity, flags, first, end, backlog, peer_identity, peer_run,
        echo, next, room, held);

#define STATUS_ASKS       1 /* answer with a status */
#define STATUS_CLEAN      2 /* your line test arrived whole */
#define STATUS_BUSY       4 /* a run has begun and has not ended */
#define STATUS_TAKES_JOBS 8 /* the image has no job of its own */

/* The files that a waiting kernel holds, for CONTENT_HELD. A message with none ends the list. */
struct held_message {
    struct bytes hashes;
    struct bytes kernel_build_id; /* in that last one */
};
MESSAGE(held, MSG_HELD, hashes, kernel_build_id);
