/*
 * Numbered frames to and from the host, over a UART, a memory window or a stick. Only the service
 * loop calls these, with interrupts off; a panic takes its place once the other CPUs have stopped.
 */
#pragma once

#include "lib/boot_info.h"
#include "lib/wire/message.h"

/* Reads the image's first frames. Before pages_init(), since a window may take RAM from `boot`. */
void link_read_setup(struct bytes baked, struct boot_info *boot);

/* Finds the line as the image asks, or by default. On the service CPU, after start-up. */
void link_open(void);

/* Moves bytes in both directions, and never waits. True if it should be called again at once. */
bool link_poll(void);

/* When the line next needs a poll to keep sending at its full rate; or TIME_NEVER. */
u64 link_next_poll(void);

/* The host's next frame, in order and once. Valid until the next link_receive() or link_poll(). */
bool link_receive(struct frame *frame);

/* Frames sent from now on belong to a new run, numbered from 0. The last run's are dropped. */
void link_begin_run(void);

/* Whether a damaged frame is sent again, so that frames may depend on earlier ones. */
bool link_is_two_way(void);

/* The payload size that suits this line. Up to FRAME_MAX_PAYLOAD is always accepted. */
size_t link_payload_size(void);

/* Whether link_send() can take a frame of any size now. */
bool link_has_room(void);

/* Copies a frame to the send queue. */
void link_send(u8 type, struct bytes payload);

/* Whether all that was sent has left the machine, and on a two-way link has been confirmed. */
bool link_is_flushed(void);

/* Whether a host has only just fallen silent, and may come back for what it has missed. */
bool link_awaits_host(void);

/* Whether a run is kept, in limited room, until it has ended. The next two do nothing otherwise. */
bool link_keeps_runs(void);

/* Opens the room that was held back for a run's last frames. Says what was lost so far, or NULL. */
const char *link_begin_ending(void);

/* Writes the flushed run to the stick, and waits. No facility may be running. */
void link_store_run(bool is_last);
