#include "core/linux/fs/file.h"

#include "core/base/clock.h"
#include "core/linux/fs/descriptors.h"
#include "core/linux/fs/epoll.h"
#include "core/linux/fs/locks.h"
#include "core/linux/fs/lookup.h"
#include "core/linux/fs/signal_io.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"

#define ALWAYS_READY (POLLIN | POLLRDNORM | POLLOUT | POLLWRNORM)

struct file *file_create(const struct file_ops *ops, struct node *node, u32 flags)
{
    struct file *file = node_hold(node) && heap_has_plenty() ? heap_alloc(sizeof(*file)) : NULL;

    if (file)
        *file = (struct file){
            .ops = ops, .node = node, .flags = flags & ~(u32)(O_CLOEXEC | FASYNC), .users = 1};
    else
        node_release(node);
    return file;
}

struct file *file_create_anonymous(const struct file_ops *ops, u32 type, u32 flags, void *state)
{
    struct file *file =
        file_create(ops, type ? node_create_own(type | 0600) : node_anonymous(), flags);

    if (file)
        file->state = state;
    return file;
}

struct file *file_create_with_state(const struct file_ops *ops, u32 flags, size_t size)
{
    void *state = heap_alloc(size);
    struct file *file = state ? file_create_anonymous(ops, 0, flags, state) : NULL;

    if (file)
        file->readiness = state;
    else
        heap_free(state);
    return file;
}

void file_free_state(struct file *file)
{
    heap_free(file->state);
}

s64 file_add_pair(struct file *first, struct file *second, bool close_on_exec, u64 to)
{
    int ends[2];

    ends[0] = (int)descriptor_add(first, close_on_exec);
    ends[1] = (int)descriptor_add(second, close_on_exec);

    s64 error = MIN(ends[0], ends[1]);
    if (error >= 0 && put_user(to, &ends))
        return 0;
    descriptor_close(ends[0]);
    descriptor_close(ends[1]);
    return error < 0 ? error : -EFAULT;
}

struct file *file_hold(struct file *file)
{
    if (file)
        file->users++;
    return file;
}

void file_release(struct file *file)
{
    if (!file)
        return;
    if (--file->users) {
        if (file->users == file->in_flight)
            file->ops->left_in_flight();
        return;
    }
    epoll_forget(file);
    signal_io_forget(file);
    if (file->ops->close)
        file->ops->close(file);
    locks_release(file->node, file);
    node_release(file->node);
    heap_free(file);
}

u32 file_poll(struct file *file, u32 wanted)
{
    u32 ready = file->ops->poll ? file->ops->poll(file, wanted) : ALWAYS_READY;

    ready |= (ready & POLLIN ? POLLRDNORM : 0) | (ready & POLLOUT ? POLLWRNORM : 0);
    return ready & (wanted | POLLERR | POLLHUP);
}

void file_watch(struct file *file, struct watcher *watcher, u32 events)
{
    u32 heard = events & (POLLPRI | POLLRDHUP | POLL_EXCLUSIVE);

    if (events & (POLLIN | POLLRDNORM) && file_is_readable(file))
        heard |= POLLIN;
    if (events & (POLLOUT | POLLWRNORM) && file_is_writable(file))
        heard |= POLLOUT;
    readiness_watch(file->readiness, watcher, heard);
}

s64 file_wait(struct file *file, u32 events)
{
    return file->flags & O_NONBLOCK ? -EAGAIN : readiness_wait(file->readiness, events, TIME_NEVER);
}
