/* Messages on their way from any CPU to the service loop. Not for the NMI handler. */
#pragma once

#include "core/base/failure.h"

/* Queues a copy. It never waits. */
void outbox_send(const struct message_layout *layout, const void *message);

/* The same for a message that explains others: on a one-way link it is sent again and again. */
void outbox_describe(const struct message_layout *layout, const void *message);

/* How much data a message should carry on this link. */
size_t outbox_data_size(void);

/* Whether the link is far behind, and whether it has caught up enough for senders to go on. */
bool outbox_is_full(void);
bool outbox_is_half_empty(void);

/* The rest is for the service loop. */
void outbox_begin_run(void);
bool outbox_is_empty(void);

/* Gives the oldest message to the link, which has room. False if there is none. */
bool outbox_deliver_one(void);

/* Senders cannot fail. This tells if a message was dropped. */
const struct failure *outbox_failure(void);

/* On a one-way link, queues the next of the descriptions again, or all of them. */
void outbox_repeat_one(void);
void outbox_repeat_all(void);

/* Once the trace is sent, while no thread runs. Later messages are dropped. */
void outbox_close(void);
