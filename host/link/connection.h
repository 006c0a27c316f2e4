/*
 * The host's end of the link. A session goes round this loop:
 *
 *     connection_prepare_poll(), poll(), connection_pump(), connection_receive() until it is false
 *
 * Nothing here waits, except connection_close().
 */
#pragma once

#include <poll.h>

#include "lib/link/messages.h"

#define CONNECTION_POLL_COUNT 2

struct connection;

/* Zeroed options suit a QEMU that we started ourselves, apart from the encoding. */
struct connection_options {
    enum link_encoding encoding; /* of what we send; we read both */
    bool speaks_first;  /* do not wait to hear the kernel, though firmware may be listening */
    bool skips_backlog; /* pass over what the kernel sent before we came */
    bool overhears;     /* also take frames from a kernel that does not answer us */
    bool is_dump;       /* the window is a copy, or its machine has stopped */
};

/*
 * Over a byte stream. The two may be one descriptor, and `output` is -1 where there is no return
 * path. They stay the caller's; set O_NONBLOCK on `output`.
 */
struct connection *connection_over_descriptors(int input, int output,
                                               const struct connection_options *options);

/*
 * Over the file behind an ivshmem device, which must have its full size (1 MiB or more) and may
 * still be blank. The descriptor, open for reading and writing, may be closed afterwards.
 */
struct connection *connection_over_window(int file, const struct connection_options *options);

/* Fills the entries (an unused one gets -1) and returns the longest that poll() may wait, in ms. */
int connection_prepare_poll(struct connection *connection,
                            struct pollfd entries[CONNECTION_POLL_COUNT]);

/* Moves bytes in both directions. False once the input has ended; frames may still be waiting. */
bool connection_pump(struct connection *connection);

/*
 * The kernel's next frame, in order and once; valid until the next call on this connection. A
 * caller that stops taking frames holds the kernel back. Once QEMU has gone, pump and receive
 * until a pump brings no frame.
 */
bool connection_receive(struct connection *connection, struct frame *frame);

/* Ends the input here, so that frames which wait for a missing one can be received. */
void connection_stop_reading(struct connection *connection);

/* Always takes the frame. To bound memory, send bulk data only while there is room. */
void connection_send(struct connection *connection, u8 type, struct bytes payload);
void connection_send_message(struct connection *connection, const struct message_layout *layout,
                             const void *message);
bool connection_has_room(const struct connection *connection);

/* The payload size that suits this line. Up to FRAME_MAX_PAYLOAD is always accepted. */
size_t connection_payload_size(const struct connection *connection);

struct connection_state {
    bool heard;     /* a kernel has spoken */
    bool answered;  /* and it hears us */
    bool restarted; /* another kernel has taken its place since */
    bool busy;      /* its run has not ended */
    bool takes_jobs;
    bool has_more;         /* frames that it has queued have yet to arrive */
    bool has_frames;       /* some have arrived, and wait for connection_receive() */
    u64 silence;           /* ns since its last frame, or since we began */
    u64 bytes_read;        /* from the line, noise included */
    u64 backlog;           /* bytes that it has yet to send */
    u64 unsent;            /* bytes that we have yet to send */
    struct bytes boot_log; /* for boot_log.h; valid until the next pump */
};

struct connection_state connection_state(const struct connection *connection);

/* Confirms what has arrived, briefly, so that the kernel can move on. Frees the connection. */
void connection_close(struct connection *connection);
