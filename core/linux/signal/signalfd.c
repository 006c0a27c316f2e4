/* Descriptors from which a thread reads its signals. */

#include <linux/signalfd.h>

#include "core/base/clock.h"
#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"

/* A read is of the reader's signals. Polls hear of those of the process that last polled. */
struct signalfd {
    struct readiness readiness;
    struct watcher of_process;
    u64 mask;
};

static struct signalfd_siginfo record_of(const siginfo_t *info)
{
    struct signalfd_siginfo record = {
        .ssi_signo = (u32)info->si_signo,
        .ssi_errno = info->si_errno,
        .ssi_code = info->si_code,
    };

    if (info->si_code == SI_TIMER) {
        record.ssi_tid = (u32)info->si_tid;
        record.ssi_overrun = (u32)info->si_overrun;
    } else {
        record.ssi_pid = (u32)info->si_pid;
        record.ssi_uid = info->si_uid;
    }
    if (info->si_signo == SIGCHLD && info->si_code > 0) {
        record.ssi_status = info->si_status;
        record.ssi_utime = (u64)info->si_utime;
    } else if (info->si_code < 0) {
        record.ssi_int = info->si_int;
        record.ssi_ptr = (u64)info->si_ptr;
    }
    return record;
}

static s64 read_signals(struct file *file, u64 buffer, size_t size, u64 *position)
{
    const struct signalfd *own = file->state;
    struct signalfd_siginfo record;
    size_t done = 0;

    (void)position;
    if (size < sizeof(record))
        return -EINVAL;
    while (!(signals_pending() & own->mask)) {
        s64 error = file->flags & O_NONBLOCK
                        ? -EAGAIN
                        : readiness_wait(&this_process()->signal_readiness, POLLIN, TIME_NEVER);

        if (error)
            return error;
    }
    for (siginfo_t info; size - done >= sizeof(record) && signal_take(own->mask, &info);
         done += sizeof(record)) {
        record = record_of(&info);
        if (!put_user(buffer + done, &record))
            return done ? (s64)done : -EFAULT;
    }
    return (s64)done;
}

static bool pass_on(struct watcher *watcher)
{
    readiness_signal(&container_of(watcher, struct signalfd, of_process)->readiness, POLLIN);
    return false;
}

static u32 poll_signals(struct file *file, u32 wanted)
{
    struct signalfd *own = file->state;

    (void)wanted;
    list_remove(&own->of_process.link);
    own->of_process.notify = pass_on;
    readiness_watch(&this_process()->signal_readiness, &own->of_process, POLLIN);
    return signals_pending() & own->mask ? POLLIN : 0;
}

static void close_signals(struct file *file)
{
    list_remove(&((struct signalfd *)file->state)->of_process.link);
    file_free_state(file);
}

static const struct file_ops signalfd_ops = {
    .read = read_signals, .poll = poll_signals, .close = close_signals};

SYSCALL(signalfd4, int descriptor, u64 from, size_t size, u32 flags)
{
    struct file *file = descriptor_file(descriptor);
    u64 mask;

    if (size != sizeof(mask) || flags & ~(u32)(SFD_CLOEXEC | SFD_NONBLOCK))
        return -EINVAL;
    if (!get_user(&mask, from))
        return -EFAULT;
    if (descriptor == -1)
        file = file_create_with_state(&signalfd_ops, O_RDWR | flags, sizeof(struct signalfd));
    if (!file)
        return descriptor == -1 ? -ENOMEM : -EBADF;
    if (file->ops != &signalfd_ops)
        return -EINVAL;
    ((struct signalfd *)file->state)->mask = mask & ~UNBLOCKABLE;
    readiness_signal(file->readiness, POLLIN);
    return descriptor == -1 ? descriptor_add(file, flags & SFD_CLOEXEC) : descriptor;
}

SYSCALL(signalfd, int descriptor, u64 from, size_t size)
{
    return sys_signalfd4(descriptor, from, size, 0);
}
