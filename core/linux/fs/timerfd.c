/* timerfd: a file that counts an alarm's expirations. */

#include "core/linux/alarm.h"
#include "core/linux/fs/descriptors.h"
#include "core/linux/syscall.h"
#include "core/space/user_copy.h"

#define TFD_TIMER_CANCEL_ON_SET 2 /* never comes true, as nobody can set the clock */

struct timerfd {
    struct readiness readiness;
    struct alarm alarm;
    u64 expirations;
};

static void count_expirations(struct alarm *alarm, u64 expirations)
{
    struct timerfd *timer = container_of(alarm, struct timerfd, alarm);
    bool is_first = !timer->expirations;

    timer->expirations += expirations;
    if (is_first)
        readiness_signal(&timer->readiness, POLLIN);
}

static s64 take_expirations(struct file *file, u64 buffer, size_t size, u64 *position)
{
    struct timerfd *timer = file->state;
    s64 error = size < sizeof(u64) ? -EINVAL : 0;

    (void)position;
    while (!error && !timer->expirations)
        error = file_wait(file, POLLIN);
    if (error)
        return error;

    u64 taken = timer->expirations;
    timer->expirations = 0;
    return put_user(buffer, &taken) ? (s64)sizeof(taken) : -EFAULT;
}

static u32 poll_timer(struct file *file, u32 wanted)
{
    (void)wanted;
    return ((struct timerfd *)file->state)->expirations ? POLLIN : 0;
}

static void close_timer(struct file *file)
{
    timer_cancel(&((struct timerfd *)file->state)->alarm.timer);
    file_free_state(file);
}

static const struct file_ops timerfd_ops = {
    .read = take_expirations,
    .poll = poll_timer,
    .close = close_timer,
};

SYSCALL(timerfd_create, int clock, u32 flags)
{
    if (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC && clock != CLOCK_BOOTTIME)
        return -EINVAL;
    if (flags & ~(u32)(O_CLOEXEC | O_NONBLOCK))
        return -EINVAL;

    struct file *file =
        file_create_with_state(&timerfd_ops, O_RDWR | flags, sizeof(struct timerfd));
    if (file)
        ((struct timerfd *)file->state)->alarm =
            (struct alarm){.clock = clock, .ring = count_expirations};
    return descriptor_add(file, flags & O_CLOEXEC);
}

static s64 exchange_timer(int descriptor, u64 from, u64 to, bool is_absolute)
{
    const struct file *file = descriptor_file(descriptor);

    if (!file || file->ops != &timerfd_ops)
        return file ? -EINVAL : -EBADF;

    struct timerfd *timer = file->state;
    s64 error = alarm_exchange(&timer->alarm, from, to, is_absolute);
    if (from && !error)
        timer->expirations = 0;
    return error;
}

SYSCALL(timerfd_settime, int descriptor, int flags, u64 from, u64 to)
{
    if (flags & ~(TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET))
        return -EINVAL;
    return from ? exchange_timer(descriptor, from, to, flags & TIMER_ABSTIME) : -EFAULT;
}

SYSCALL(timerfd_gettime, int descriptor, u64 to)
{
    return exchange_timer(descriptor, 0, to, false);
}
