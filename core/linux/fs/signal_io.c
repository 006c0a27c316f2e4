#include "core/linux/fs/signal_io.h"

#include "core/linux/groups.h"
#include "core/linux/signal/signal.h"
#include "core/memory/heap.h"

struct signal_io {
    struct watcher watcher;
    s32 owner;
};

static bool tell_owner(struct watcher *watcher)
{
    s32 owner = container_of(watcher, struct signal_io, watcher)->owner;
    struct process *process = owner > 0 ? process_by_id(owner) : NULL;
    siginfo_t info = signal_details(SIGIO, SI_KERNEL);

    if (process)
        signal_process(process, &info);
    else if (owner < 0)
        group_signal(-(u32)owner, &info);
    return false;
}

static struct signal_io *signal_io_of(struct file *file)
{
    if (!file->signal_io)
        file->signal_io = heap_alloc(sizeof(*file->signal_io));
    return file->signal_io;
}

/* As on Linux, only streams take the flag. A signalfd would wake itself without end. */
s64 signal_io_enable(struct file *file, bool is_on)
{
    if (!file->ops->send || is_on == !!(file->flags & FASYNC))
        return 0;

    struct signal_io *signal_io = signal_io_of(file);
    if (!signal_io)
        return -ENOMEM;
    signal_io->watcher.notify = tell_owner;
    list_remove(&signal_io->watcher.link);
    if (is_on)
        file_watch(file, &signal_io->watcher, POLLIN | POLLOUT);
    file->flags ^= FASYNC;
    return 0;
}

s64 signal_io_set_owner(struct file *file, s32 owner)
{
    if (owner > 0 ? !process_by_id(owner) : owner && !group_member(-(u32)owner))
        return -ESRCH;
    if (!signal_io_of(file))
        return -ENOMEM;
    file->signal_io->owner = owner;
    return 0;
}

s32 signal_io_owner(const struct file *file)
{
    return file->signal_io ? file->signal_io->owner : 0;
}

void signal_io_forget(struct file *file)
{
    if (file->signal_io)
        list_remove(&file->signal_io->watcher.link);
    heap_free(file->signal_io);
}
