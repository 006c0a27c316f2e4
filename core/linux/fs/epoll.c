/*
 * An item watches one open file, and joins its epoll's ready list when that file signals. A wait
 * looks at that list alone, so idle files cost nothing.
 */
#include "core/linux/fs/epoll.h"

#include <linux/eventpoll.h>

#include "core/linux/clocks.h"
#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/memory/heap.h"
#include "core/sched/job_clock.h"
#include "core/space/user_copy.h"

#define MAX_NESTING 4 /* epolls below another one */
#define MAX_REPORTS (INT32_MAX / (int)sizeof(struct epoll_event))
#define FIT_FOR_EXCLUSIVE                                                                          \
    (EPOLLEXCLUSIVE | EPOLLIN | EPOLLOUT | EPOLLERR | EPOLLHUP | EPOLLWAKEUP | EPOLLET)

_Static_assert(POLL_EXCLUSIVE == EPOLLEXCLUSIVE, "an item's events serve for its watcher");

struct epoll {
    struct readiness readiness;
    struct file *file;
    struct list items, ready;
    struct list waiters; /* threads in epoll_wait */
};

/* It goes with the open file's last user. The descriptor only tells items of one file apart. */
struct item {
    struct watcher watcher;
    struct list_link in_epoll, in_file, in_ready;
    struct epoll *epoll;
    struct file *file;
    int descriptor;
    struct epoll_event event;
};

static const struct file_ops epoll_ops;

static bool make_ready(struct watcher *watcher)
{
    struct item *item = container_of(watcher, struct item, watcher);

    if (!item->in_ready.list)
        list_append(&item->epoll->ready, &item->in_ready);
    readiness_signal(&item->epoll->readiness, POLLIN);
    return wake_first(&item->epoll->waiters);
}

static void arm(struct item *item, struct epoll_event event)
{
    item->event = event;
    list_remove(&item->watcher.link);
    file_watch(item->file, &item->watcher, event.events);
    if (file_poll(item->file, event.events))
        make_ready(&item->watcher);
}

static void remove_item(struct item *item)
{
    list_remove(&item->watcher.link);
    list_remove(&item->in_ready);
    list_remove(&item->in_epoll);
    list_remove(&item->in_file);
    heap_free(item);
}

void epoll_forget(struct file *file)
{
    list_for_each(struct item, item, &file->epoll_items, in_file)
        remove_item(item);
}

static u32 poll_epoll(struct file *file, u32 wanted)
{
    struct epoll *epoll = file->state;

    (void)wanted;
    list_for_each(struct item, item, &epoll->ready, in_ready) {
        if (file_poll(item->file, item->event.events))
            return POLLIN;
        list_remove(&item->in_ready);
    }
    return 0;
}

static void close_epoll(struct file *file)
{
    struct epoll *epoll = file->state;

    list_for_each(struct item, item, &epoll->items, in_epoll)
        remove_item(item);
    heap_free(epoll);
}

static const struct file_ops epoll_ops = {.poll = poll_epoll, .close = close_epoll};

SYSCALL(epoll_create1, int flags)
{
    if (flags & ~EPOLL_CLOEXEC)
        return -EINVAL;

    struct file *file = file_create_with_state(&epoll_ops, O_RDWR, sizeof(struct epoll));
    if (file)
        ((struct epoll *)file->state)->file = file;
    return descriptor_add(file, flags);
}

SYSCALL(epoll_create, int size)
{
    return size > 0 ? sys_epoll_create1(0) : -EINVAL;
}

/* The longest chain of epolls down from `file`; too long if it reaches `outer`. */
static int levels_from(const struct file *file, const struct epoll *outer)
{
    const struct epoll *epoll = file->state;
    int most = 0;

    if (file->ops != &epoll_ops)
        return 0;
    if (epoll == outer)
        return MAX_NESTING;
    list_for_each(struct item, item, &epoll->items, in_epoll) {
        int levels = levels_from(item->file, outer);

        most = MAX(most, levels);
    }
    return 1 + most;
}

static int levels_above(const struct epoll *epoll)
{
    int most = 0;

    list_for_each(struct item, item, &epoll->file->epoll_items, in_file) {
        int levels = 1 + levels_above(item->epoll);

        most = MAX(most, levels);
    }
    return most;
}

static struct item *find_item(const struct epoll *epoll, const struct file *file, int descriptor)
{
    list_for_each(struct item, item, &file->epoll_items, in_file) {
        if (item->epoll == epoll && item->descriptor == descriptor)
            return item;
    }
    return NULL;
}

static s64 add_item(struct epoll *epoll, struct file *file, int descriptor,
                    struct epoll_event event)
{
    if (file->ops == &epoll_ops && levels_above(epoll) + levels_from(file, epoll) > MAX_NESTING)
        return -ELOOP;

    struct item *item = heap_has_plenty() ? heap_alloc(sizeof(*item)) : NULL;
    if (!item)
        return -ENOMEM;
    item->watcher.notify = make_ready;
    item->epoll = epoll;
    item->file = file;
    item->descriptor = descriptor;
    list_append(&epoll->items, &item->in_epoll);
    list_append(&file->epoll_items, &item->in_file);
    arm(item, event);
    return 0;
}

SYSCALL(epoll_ctl, int epoll_descriptor, int operation, int descriptor, u64 from)
{
    struct file *epoll = descriptor_file(epoll_descriptor), *file = descriptor_file(descriptor);
    struct epoll_event event = {0};

    if (operation != EPOLL_CTL_DEL && !get_user(&event, from))
        return -EFAULT;
    if (!epoll || !file)
        return -EBADF;
    if (!file->ops->poll)
        return -EPERM;
    if (epoll->ops != &epoll_ops || epoll == file || operation < EPOLL_CTL_ADD ||
        operation > EPOLL_CTL_MOD)
        return -EINVAL;
    if (event.events & EPOLLEXCLUSIVE && (operation == EPOLL_CTL_MOD || file->ops == &epoll_ops ||
                                          event.events & ~FIT_FOR_EXCLUSIVE))
        return -EINVAL;

    struct item *item = find_item(epoll->state, file, descriptor);
    if (operation == EPOLL_CTL_ADD)
        return item ? -EEXIST : add_item(epoll->state, file, descriptor, event);
    if (!item)
        return -ENOENT;
    if (operation == EPOLL_CTL_DEL)
        remove_item(item);
    else if (item->event.events & EPOLLEXCLUSIVE)
        return -EINVAL;
    else
        arm(item, event);
    return 0;
}

static s64 collect(struct epoll *epoll, u64 to, int limit)
{
    const struct list_link *last = epoll->ready.last;
    s64 count = 0;

    list_for_each(struct item, item, &epoll->ready, in_ready) {
        struct epoll_event event = {file_poll(item->file, item->event.events), item->event.data};

        if (event.events && !put_user(to + (u64)count * sizeof(event), &event))
            return count ? count : -EFAULT;
        list_remove(&item->in_ready);
        if (event.events) {
            count++;
            if (item->event.events & EPOLLONESHOT)
                list_remove(&item->watcher.link);
            else if (!(item->event.events & EPOLLET)) /* at the back, so that none starves */
                list_append(&epoll->ready, &item->in_ready);
        }
        if (count == limit || &item->in_ready == last)
            break;
    }
    return count;
}

static s64 collect_or_sleep(struct epoll *epoll, u64 to, int limit, u64 deadline)
{
    s64 count = collect(epoll, to, limit);

    while (!count) {
        enum wake_reason reason = signals_wait(&epoll->waiters, deadline);

        if (reason != WAKE_EVENT)
            return job_clock_now() >= deadline ? 0 : -EINTR;
        count = collect(epoll, to, limit);
    }
    if (epoll->ready.first)
        wake_first(&epoll->waiters);
    return count;
}

static s64 wait_until(int descriptor, u64 to, int limit, u64 deadline)
{
    struct file *file = descriptor_file(descriptor);

    if (!file)
        return -EBADF;
    if (file->ops != &epoll_ops || limit <= 0 || limit > MAX_REPORTS)
        return -EINVAL;

    s64 result = collect_or_sleep(file_hold(file)->state, to, limit, deadline);
    file_release(file);
    return result;
}

SYSCALL(epoll_wait, int descriptor, u64 to, int limit, int milliseconds)
{
    return wait_until(descriptor, to, limit, deadline_after_ms(milliseconds));
}

SYSCALL(epoll_pwait, int descriptor, u64 to, int limit, int milliseconds, u64 mask,
        size_t mask_size)
{
    s64 error = signals_block_for_call(mask, mask_size);

    return error ? error : sys_epoll_wait(descriptor, to, limit, milliseconds);
}

SYSCALL(epoll_pwait2, int descriptor, u64 to, int limit, u64 timeout, u64 mask, size_t mask_size)
{
    u64 deadline;
    s64 error = deadline_from_user(timeout, CLOCK_MONOTONIC, false, &deadline);

    if (!error)
        error = signals_block_for_call(mask, mask_size);
    return error ? error : wait_until(descriptor, to, limit, deadline);
}
