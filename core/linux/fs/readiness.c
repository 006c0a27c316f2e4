#include "core/linux/fs/readiness.h"

#include "core/linux/signal/signal.h"

struct sleeper {
    struct watcher watcher;
    struct list thread; /* empty once it has been woken */
};

void readiness_watch(struct readiness *readiness, struct watcher *watcher, u32 events)
{
    struct list *watchers = &readiness->watchers;

    watcher->events = events | POLLERR | POLLHUP;
    /* The exclusive ones come last, so a signal can stop at the first of them that takes it. */
    list_insert(watchers, &watcher->link, events & POLL_EXCLUSIVE ? NULL : watchers->first);
}

void readiness_notify(struct readiness *readiness, u32 events)
{
    list_for_each(struct watcher, watcher, &readiness->watchers, link) {
        bool woke = watcher->events & events && watcher->notify(watcher);

        if (woke && watcher->events & POLL_EXCLUSIVE && !(events & POLLHUP))
            return;
    }
}

bool wake_first(struct list *threads)
{
    struct thread *thread = list_first(threads, struct thread, in_queue);

    if (thread)
        sched_wake(thread, WAKE_EVENT);
    return thread != NULL;
}

static bool wake_sleeper(struct watcher *watcher)
{
    return wake_first(&container_of(watcher, struct sleeper, watcher)->thread);
}

s64 readiness_wait(struct readiness *readiness, u32 events, u64 deadline)
{
    struct sleeper sleeper = {.watcher.notify = wake_sleeper};

    readiness_watch(readiness, &sleeper.watcher, events);
    enum wake_reason reason = signals_wait(&sleeper.thread, deadline);
    list_remove(&sleeper.watcher.link);

    if (reason == WAKE_EVENT)
        return 0;
    return reason == WAKE_TIMEOUT ? -ETIMEDOUT : -ERESTART_IF_ASKED;
}

void readiness_end(struct readiness *readiness)
{
    readiness_signal(readiness, POLL_EVERYTHING);
    list_for_each(struct watcher, watcher, &readiness->watchers, link)
        list_remove(&watcher->link);
}
