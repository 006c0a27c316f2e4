/*
 * Who waits for a file. Its owner signals the events that have just come about, and only the
 * watchers of those hear of it. Each signal is an edge for epoll, so signal where Linux would.
 */
#pragma once

#include "core/linux/abi.h"
#include "lib/list.h"

#define POLL_EVERYTHING (POLLIN | POLLOUT | POLLERR | POLLHUP)
#define POLL_EXCLUSIVE  (1u << 28) /* an event wakes only one of the watchers that have this */

struct watcher {
    struct list_link link;
    u32 events;
    /* Whether it woke a thread. It may not sleep, or add or remove a watcher. */
    bool (*notify)(struct watcher *watcher);
};

struct readiness {
    struct list watchers;
};

/* Errors and hang-ups are always watched. list_remove() on its link ends the watch. */
void readiness_watch(struct readiness *readiness, struct watcher *watcher, u32 events);

void readiness_notify(struct readiness *readiness, u32 events);

static inline void readiness_signal(struct readiness *readiness, u32 events)
{
    if (readiness->watchers.first)
        readiness_notify(readiness, events);
}

/* Sleeps until one of `events` is signalled. 0, -ETIMEDOUT or -ERESTART_IF_ASKED. */
s64 readiness_wait(struct readiness *readiness, u32 events, u64 deadline);

/* Wakes and removes all watchers, so that the readiness can be freed. */
void readiness_end(struct readiness *readiness);

/* False if there is none. */
bool wake_first(struct list *threads);
