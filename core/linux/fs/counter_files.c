/* eventfd and timerfd: files that hold a count. */

#include "core/linux/alarm.h"
#include "core/linux/fs/file.h"
#include "core/linux/syscall.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"

#define EFD_SEMAPHORE 1
#define FULL_COUNT    (UINT64_MAX - 1)

struct counter {
    struct readiness readiness;
    u64 count;
    bool is_semaphore;
    struct alarm alarm; /* a timerfd's */
};

static s64 read_count(struct file *file, u64 buffer, size_t size, u64 *position)
{
    struct counter *counter = file->state;
    s64 error = size < sizeof(u64) ? -EINVAL : 0;

    (void)position;
    while (!error && !counter->count)
        error = file_wait(file);
    if (error)
        return error;

    u64 taken = counter->is_semaphore ? 1 : counter->count;
    counter->count -= taken;
    readiness_changed(&counter->readiness);
    return put_user(buffer, &taken) ? (s64)sizeof(taken) : -EFAULT;
}

static s64 add_to_count(struct file *file, u64 buffer, size_t size, u64 *position)
{
    struct counter *counter = file->state;
    u64 added;
    s64 error = 0;

    (void)position;
    if (size < sizeof(added) || !get_user(&added, buffer))
        return size < sizeof(added) ? -EINVAL : -EFAULT;
    if (added > FULL_COUNT)
        return -EINVAL;
    while (!error && added > FULL_COUNT - counter->count)
        error = file_wait(file);
    if (error)
        return error;
    counter->count += added;
    readiness_changed(&counter->readiness);
    return sizeof(added);
}

static u32 poll_count(struct file *file, u32 wanted)
{
    const struct counter *counter = file->state;

    (void)wanted;
    return (counter->count ? POLLIN : 0) |
           (file->ops->write && counter->count < FULL_COUNT ? POLLOUT : 0);
}

static void close_counter(struct file *file)
{
    struct counter *counter = file->state;

    timer_cancel(&counter->alarm.timer);
    heap_free(counter);
}

static const struct file_ops event_ops = {
    .read = read_count,
    .write = add_to_count,
    .poll = poll_count,
    .close = close_counter,
};

static const struct file_ops timer_ops = {
    .read = read_count, .poll = poll_count, .close = close_counter};

static s64 open_counter(const struct file_ops *ops, struct counter initial, u32 flags)
{
    if (flags & ~(u32)(O_CLOEXEC | O_NONBLOCK))
        return -EINVAL;

    struct counter *counter = heap_alloc(sizeof(*counter));
    struct file *file = counter ? file_create_anonymous(ops, 0, flags | O_RDWR, counter) : NULL;

    if (!file) {
        heap_free(counter);
        return -ENOMEM;
    }
    *counter = initial;
    file->readiness = &counter->readiness;
    return descriptor_add(file, flags & O_CLOEXEC);
}

SYSCALL(eventfd2, u32 count, u32 flags)
{
    return open_counter(&event_ops,
                        (struct counter){.count = count, .is_semaphore = flags & EFD_SEMAPHORE},
                        flags & ~(u32)EFD_SEMAPHORE);
}

SYSCALL(eventfd, u32 count)
{
    return sys_eventfd2(count, 0);
}

static void count_expirations(struct alarm *alarm, u64 expirations)
{
    struct counter *counter = container_of(alarm, struct counter, alarm);

    counter->count += expirations;
    readiness_changed(&counter->readiness);
}

SYSCALL(timerfd_create, int clock, u32 flags)
{
    if (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC && clock != CLOCK_BOOTTIME)
        return -EINVAL;
    return open_counter(
        &timer_ops, (struct counter){.alarm = {.clock = clock, .ring = count_expirations}}, flags);
}

static s64 exchange_timer(int descriptor, u64 from, u64 to, bool is_absolute)
{
    const struct file *file = descriptor_file(descriptor);

    if (!file || file->ops != &timer_ops)
        return file ? -EINVAL : -EBADF;

    struct counter *counter = file->state;
    if (from)
        counter->count = 0;
    return alarm_exchange(&counter->alarm, from, to, is_absolute);
}

SYSCALL(timerfd_settime, int descriptor, int flags, u64 from, u64 to)
{
    return from ? exchange_timer(descriptor, from, to, flags & TIMER_ABSTIME) : -EFAULT;
}

SYSCALL(timerfd_gettime, int descriptor, u64 to)
{
    return exchange_timer(descriptor, 0, to, false);
}
