#include "core/linux/fs/file.h"

#include "core/base/clock.h"
#include "core/linux/fs/epoll.h"
#include "core/memory/heap.h"
#include "core/sched/scheduler.h"

#define ALWAYS_READY (POLLIN | POLLRDNORM | POLLOUT | POLLWRNORM)

struct list lock_waiters JOB_STATE;

struct file *file_create(const struct file_ops *ops, struct node *node, u32 flags)
{
    struct file *file = node && heap_has_plenty() ? heap_alloc(sizeof(*file)) : NULL;

    if (file) {
        *file =
            (struct file){.ops = ops, .node = node, .flags = flags & ~(u32)O_CLOEXEC, .users = 1};
        content_hold(&node->content);
    }
    return file;
}

struct file *file_create_anonymous(const struct file_ops *ops, u32 type, u32 flags, void *state)
{
    /* Nodes are never freed, so all such files of one type share one. */
    static struct node *shared[(S_IFMT >> 12) + 1] JOB_STATE;
    struct node **node = &shared[type >> 12];

    if (!*node)
        *node = node_create(type | 0600);

    struct file *file = file_create(ops, *node, flags);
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

struct file *file_hold(struct file *file)
{
    if (file)
        file->users++;
    return file;
}

void file_release(struct file *file)
{
    if (!file || --file->users)
        return;
    epoll_forget(file);
    if (file->ops->close)
        file->ops->close(file);
    if (file->lock)
        sched_wake_all(&lock_waiters);
    content_release(&file->node->content);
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
