#include "core/linux/fs/epoll.h"

#include <linux/eventpoll.h>

#include "core/linux/clocks.h"
#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"

#define NEVER_SEEN UINT64_MAX

struct item {
    struct list_link in_epoll, in_file;
    struct file *file;
    int descriptor;
    struct epoll_event event;
    u64 changes_seen; /* at the last report, for EPOLLET */
    bool spent;       /* by EPOLLONESHOT */
};

/* An epoll file's state is its list of items. */

static u32 ready_events(const struct item *item)
{
    u32 ready = item->spent ? 0 : file_poll(item->file, item->event.events);
    bool is_old =
        item->event.events & EPOLLET && item->changes_seen == item->file->readiness->changes;

    return is_old ? 0 : ready;
}

static void remove_item(struct item *item)
{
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
    (void)wanted;
    list_for_each(struct item, item, (struct list *)file->state, in_epoll) {
        if (ready_events(item))
            return POLLIN;
    }
    return 0;
}

static void close_epoll(struct file *file)
{
    list_for_each(struct item, item, (struct list *)file->state, in_epoll)
        remove_item(item);
    heap_free(file->state);
}

static const struct file_ops epoll_ops = {.poll = poll_epoll, .close = close_epoll};

SYSCALL(epoll_create1, int flags)
{
    if (flags & ~EPOLL_CLOEXEC)
        return -EINVAL;

    struct list *items = heap_alloc(sizeof(*items));
    struct file *file = items ? file_create_anonymous(&epoll_ops, 0, O_RDWR, items) : NULL;

    if (!file)
        heap_free(items);
    return descriptor_add(file, flags);
}

SYSCALL(epoll_create, int size)
{
    return size > 0 ? sys_epoll_create1(0) : -EINVAL;
}

static struct item *find_item(const struct list *items, const struct file *file, int descriptor)
{
    list_for_each(struct item, item, &file->epoll_items, in_file) {
        if (item->in_epoll.list == items && item->descriptor == descriptor)
            return item;
    }
    return NULL;
}

static struct item *add_item(struct list *items, struct file *file, int descriptor)
{
    struct item *item = heap_has_plenty() ? heap_alloc(sizeof(*item)) : NULL;

    if (item) {
        item->file = file;
        item->descriptor = descriptor;
        list_append(items, &item->in_epoll);
        list_append(&file->epoll_items, &item->in_file);
    }
    return item;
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
    if (epoll->ops != &epoll_ops || operation < EPOLL_CTL_ADD || operation > EPOLL_CTL_MOD)
        return -EINVAL;
    if (file->ops == &epoll_ops)
        return syscall_unsupported(EINVAL);

    struct item *item = find_item(epoll->state, file, descriptor);
    if ((operation == EPOLL_CTL_ADD) != !item)
        return item ? -EEXIST : -ENOENT;
    if (operation == EPOLL_CTL_DEL) {
        remove_item(item);
        return 0;
    }
    if (!item && !(item = add_item(epoll->state, file, descriptor)))
        return -ENOMEM;
    item->event = event;
    item->changes_seen = NEVER_SEEN;
    item->spent = false;
    sched_wake_all(&any_file_waiters);
    return 0;
}

static s64 collect(struct list *items, u64 to, int limit)
{
    const struct list_link *last = items->last;
    s64 count = 0;

    list_for_each(struct item, item, items, in_epoll) {
        struct epoll_event event = {ready_events(item), item->event.data};

        if (event.events) {
            if (!put_user(to + (u64)count * sizeof(event), &event))
                return count ? count : -EFAULT;
            item->changes_seen = item->file->readiness->changes;
            item->spent = item->event.events & EPOLLONESHOT;
            /* To the back, so that a short array does not starve the others. */
            list_remove(&item->in_epoll);
            list_append(items, &item->in_epoll);
            count++;
        }
        if (count == limit || &item->in_epoll == last)
            break;
    }
    return count;
}

static s64 wait_until(int descriptor, u64 to, int limit, u64 deadline)
{
    struct file *epoll = descriptor_file(descriptor);

    if (!epoll || epoll->ops != &epoll_ops || limit <= 0)
        return epoll ? -EINVAL : -EBADF;

    s64 result = collect(file_hold(epoll)->state, to, limit);
    while (!result && !(result = files_await_change(deadline)))
        result = collect(epoll->state, to, limit);
    file_release(epoll);
    return result == -ETIMEDOUT ? 0 : result;
}

SYSCALL(epoll_pwait, int descriptor, u64 to, int limit, int milliseconds, u64 mask,
        size_t mask_size)
{
    s64 error = signals_block_for_call(mask, mask_size);

    return error ? error : wait_until(descriptor, to, limit, deadline_after_ms(milliseconds));
}

SYSCALL(epoll_wait, int descriptor, u64 to, int limit, int milliseconds)
{
    return wait_until(descriptor, to, limit, deadline_after_ms(milliseconds));
}
