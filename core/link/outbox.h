/* Messages on their way from any CPU to the service loop. Not for the NMI handler. */
#pragma once

#include "lib/wire/message.h"

/* Queues a copy. It never waits. */
void outbox_send(const struct message_layout *layout, const void *message);

/* The same for a message that explains others: on a one-way link it is sent again and again. */
void outbox_describe(const struct message_layout *layout, const void *message);

/* How much data a message should carry on this link. */
size_t outbox_data_size(void);

/* For a thread, with the kernel lock: sleeps while the link is far behind. */
void outbox_wait_for_room(void);

/* The rest is for the service loop. */
void outbox_begin_run(void);
bool outbox_is_empty(void);
bool outbox_is_full(void);

/* Gives the oldest message to the link, which has room. False if there is none. */
bool outbox_deliver_one(void);

/* Whether threads sleep in outbox_wait_for_room() that need not; and, with the lock, ends that. */
bool outbox_has_waiters_to_wake(void);
void outbox_wake_waiters(void);

/* On a one-way link, queues the next of the descriptions again, or all of them. */
void outbox_repeat_one(void);
void outbox_repeat_all(void);
