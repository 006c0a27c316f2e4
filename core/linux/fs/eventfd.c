/* eventfd: a file that holds a count. */

#include "core/linux/fs/descriptors.h"
#include "core/linux/syscall.h"
#include "core/space/user_copy.h"

#define EFD_SEMAPHORE 1
#define FULL_COUNT    (UINT64_MAX - 1)

struct eventfd {
    struct readiness readiness;
    u64 count;
    bool is_semaphore;
};

static s64 take_count(struct file *file, u64 buffer, size_t size, u64 *position)
{
    struct eventfd *event = file->state;
    s64 error = size < sizeof(u64) ? -EINVAL : 0;

    (void)position;
    while (!error && !event->count)
        error = file_wait(file, POLLIN);
    if (error)
        return error;

    u64 taken = event->is_semaphore ? 1 : event->count;
    event->count -= taken;
    readiness_signal(&event->readiness, POLLOUT);
    return put_user(buffer, &taken) ? (s64)sizeof(taken) : -EFAULT;
}

static s64 add_to_count(struct file *file, u64 buffer, size_t size, u64 *position)
{
    struct eventfd *event = file->state;
    u64 added;

    (void)position;
    if (size < sizeof(added))
        return -EINVAL;
    if (!get_user(&added, buffer))
        return -EFAULT;

    s64 error = added > FULL_COUNT ? -EINVAL : 0;
    while (!error && added > FULL_COUNT - event->count)
        error = file_wait(file, POLLOUT);
    if (error)
        return error;
    event->count += added;
    readiness_signal(&event->readiness, POLLIN);
    return sizeof(added);
}

static u32 poll_count(struct file *file, u32 wanted)
{
    const struct eventfd *event = file->state;

    (void)wanted;
    return (event->count ? POLLIN : 0) | (event->count < FULL_COUNT ? POLLOUT : 0);
}

static const struct file_ops eventfd_ops = {
    .read = take_count,
    .write = add_to_count,
    .poll = poll_count,
    .close = file_free_state,
};

SYSCALL(eventfd2, u32 count, u32 flags)
{
    if (flags & ~(u32)(O_CLOEXEC | O_NONBLOCK | EFD_SEMAPHORE))
        return -EINVAL;

    struct file *file =
        file_create_with_state(&eventfd_ops, O_RDWR | (flags & O_NONBLOCK), sizeof(struct eventfd));
    if (file)
        *(struct eventfd *)file->state =
            (struct eventfd){.count = count, .is_semaphore = flags & EFD_SEMAPHORE};
    return descriptor_add(file, flags & O_CLOEXEC);
}

SYSCALL(eventfd, u32 count)
{
    return sys_eventfd2(count, 0);
}
