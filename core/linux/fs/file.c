#include "core/linux/fs/file.h"

#include "core/base/clock.h"
#include "core/linux/fs/epoll.h"
#include "core/linux/signal/signal.h"
#include "core/memory/heap.h"

#define ALWAYS_READY (POLLIN | POLLRDNORM | POLLOUT | POLLWRNORM)

struct list any_file_waiters JOB_STATE;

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
        sched_wake_all(&any_file_waiters);
    content_release(&file->node->content);
    heap_free(file);
}

u32 file_poll(struct file *file, u32 wanted)
{
    u32 ready = file->ops->poll ? file->ops->poll(file, wanted) : ALWAYS_READY;

    ready |= (ready & POLLIN ? POLLRDNORM : 0) | (ready & POLLOUT ? POLLWRNORM : 0);
    return ready & (wanted | POLLERR | POLLHUP);
}

s64 file_wait(struct file *file)
{
    if (file->flags & O_NONBLOCK)
        return -EAGAIN;
    return signals_wait(&file->readiness->waiters, TIME_NEVER) == WAKE_SIGNAL ? -ERESTART_IF_ASKED
                                                                              : 0;
}

void readiness_changed(struct readiness *readiness)
{
    readiness->changes++;
    sched_wake_all(&readiness->waiters);
    sched_wake_all(&any_file_waiters);
}

s64 files_await_change(u64 deadline)
{
    enum wake_reason reason = signals_wait(&any_file_waiters, deadline);

    if (reason == WAKE_EVENT)
        return 0;
    return reason == WAKE_TIMEOUT || clock_now() >= deadline ? -ETIMEDOUT : -ERESTART_UNHANDLED;
}
