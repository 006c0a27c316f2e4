#include "core/linux/pidfd.h"

#include "core/linux/syscall.h"

static u32 poll_process(struct file *file, u32 wanted)
{
    (void)wanted;
    return process_is_zombie(file->state) ? POLLIN : 0;
}

static void close_process(struct file *file)
{
    process_release(file->state);
}

static const struct file_ops pidfd_ops = {.poll = poll_process, .close = close_process};

s64 pidfd_open_for(struct process *process, u32 flags)
{
    struct file *file = file_create_anonymous(&pidfd_ops, 0, O_RDWR | flags, process);

    if (file) {
        process->users++;
        file->readiness = &process->readiness;
    }
    return descriptor_add(file, true);
}

struct process *pidfd_process(int descriptor)
{
    const struct file *file = descriptor_file(descriptor);

    return file && file->ops == &pidfd_ops ? file->state : NULL;
}

SYSCALL(pidfd_open, s32 id, u32 flags)
{
    if (id <= 0 || flags & ~(u32)O_NONBLOCK)
        return -EINVAL;

    struct process *process = process_by_id(id);
    if (!process)
        return task_by_id(id) ? -EINVAL : -ESRCH;
    return pidfd_open_for(process, flags);
}

SYSCALL(pidfd_getfd, int descriptor, int wanted, u32 flags)
{
    const struct process *process = pidfd_process(descriptor);

    if (flags)
        return -EINVAL;
    if (!process)
        return -EBADF;
    if (process_is_zombie(process))
        return -ESRCH;
    if (!may_act_on(process, CAP_SYS_PTRACE))
        return -EPERM;

    struct file *file = descriptors_find(&process->descriptors, wanted);
    return file ? descriptor_add(file_hold(file), true) : -EBADF;
}
