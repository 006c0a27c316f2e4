/* The descriptor table, and the syscalls that work on descriptors rather than on data. */

#include "core/linux/fs/descriptors.h"
#include "core/linux/fs/locks.h"
#include "core/linux/fs/regular.h"
#include "core/linux/limits.h"
#include "core/linux/syscall.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"

#include <asm/ioctls.h>
#include <linux/close_range.h>

#include "core/linux/fs/pipe.h"
#include "core/linux/fs/signal_io.h"

#define FIRST_TABLE_SIZE 64
#define CHANGEABLE_FLAGS ((u32)(O_APPEND | O_NONBLOCK | O_DIRECT | O_NOATIME))

static struct descriptor_table *own_table(void)
{
    return &this_process()->descriptors;
}

int descriptor_limit(void)
{
    return own_table()->size;
}

struct file *descriptor_any_file(int descriptor)
{
    return descriptors_find(own_table(), descriptor);
}

struct file *descriptor_file(int descriptor)
{
    struct file *file = descriptor_any_file(descriptor);

    return file && !(file->flags & O_PATH) ? file : NULL;
}

static s64 close_in(struct descriptor_table *table, int descriptor)
{
    struct file *file = descriptors_find(table, descriptor);

    if (!file)
        return -EBADF;
    table->items[descriptor].file = NULL;
    table->first_free = MIN(table->first_free, descriptor);
    if (!(file->flags & O_PATH))
        locks_release(file->node, table);
    file_release(file);
    return 0;
}

s64 descriptor_close(int descriptor)
{
    return close_in(own_table(), descriptor);
}

bool descriptors_copy(struct descriptor_table *copy, const struct descriptor_table *original)
{
    struct descriptor *items = heap_alloc((size_t)original->size * sizeof(*items));

    if (!items)
        return false;
    *copy = (struct descriptor_table){items, original->size, original->first_free};
    for (int i = 0; i < original->size; i++) {
        if (original->items[i].file)
            items[i] = (struct descriptor){file_hold(original->items[i].file),
                                           original->items[i].close_on_exec};
    }
    return true;
}

void descriptors_close_for_exec(struct descriptor_table *table)
{
    for (int i = 0; i < table->size; i++) {
        if (table->items[i].close_on_exec)
            close_in(table, i);
    }
}

void descriptors_free(struct descriptor_table *table)
{
    for (int i = 0; i < table->size; i++)
        close_in(table, i);
    heap_free(table->items);
    *table = (struct descriptor_table){0};
}

static bool is_allowed(s64 descriptor)
{
    return descriptor >= 0 && (u64)descriptor < limit_of(RLIMIT_NOFILE);
}

/* No sooner than Linux's, since select() reads as much of a set as the table is long. */
static bool grow_to_hold(struct descriptor_table *table, int descriptor)
{
    int size = MAX(table->size, FIRST_TABLE_SIZE);

    while (size <= descriptor)
        size *= 2;

    struct descriptor *larger = heap_grow(table->items, (size_t)table->size * sizeof(*larger),
                                          (size_t)size * sizeof(*larger));
    if (larger) {
        table->items = larger;
        table->size = size;
    }
    return larger != NULL;
}

/* Takes over the caller's use of the file. */
static s64 install(int descriptor, struct file *file, bool close_on_exec)
{
    struct descriptor_table *table = own_table();

    if (descriptor >= table->size && !grow_to_hold(table, descriptor)) {
        file_release(file);
        return -ENOMEM;
    }
    close_in(table, descriptor);
    table->items[descriptor] = (struct descriptor){file, close_on_exec};
    return descriptor;
}

static s64 add_from(int lowest, struct file *file, bool close_on_exec)
{
    struct descriptor_table *table = own_table();

    while (descriptors_find(table, table->first_free))
        table->first_free++;
    for (lowest = MAX(lowest, table->first_free); descriptors_find(table, lowest);)
        lowest++;
    if (is_allowed(lowest))
        return install(lowest, file, close_on_exec);
    file_release(file);
    return -EMFILE;
}

s64 descriptor_add(struct file *file, bool close_on_exec)
{
    return file ? add_from(0, file, close_on_exec) : -ENOMEM;
}

SYSCALL(close, int descriptor)
{
    return descriptor_close(descriptor);
}

SYSCALL(close_range, u32 first, u32 last, u32 flags)
{
    if (first > last || flags & ~(CLOSE_RANGE_CLOEXEC | CLOSE_RANGE_UNSHARE))
        return -EINVAL;
    if (flags & CLOSE_RANGE_UNSHARE && this_process()->task_count > 1)
        return syscall_unsupported(EINVAL);
    for (u32 descriptor = first; descriptor <= last && descriptor < (u32)descriptor_limit();
         descriptor++) {
        if (flags & CLOSE_RANGE_CLOEXEC)
            own_table()->items[descriptor].close_on_exec = true;
        else
            descriptor_close((int)descriptor);
    }
    return 0;
}

SYSCALL(dup, int old)
{
    struct file *file = descriptor_any_file(old);

    return file ? descriptor_add(file_hold(file), false) : -EBADF;
}

SYSCALL(dup3, int old, int new, int flags)
{
    struct file *file = descriptor_any_file(old);

    if (old == new || flags & ~O_CLOEXEC)
        return -EINVAL;
    return file && is_allowed(new) ? install(new, file_hold(file), flags) : -EBADF;
}

SYSCALL(dup2, int old, int new)
{
    if (old != new)
        return sys_dup3(old, new, 0);
    return descriptor_any_file(old) ? new : -EBADF;
}

static s64 tell_owner(const struct file *file, u64 to)
{
    s32 id = signal_io_owner(file);
    struct f_owner_ex owner = {id < 0 ? F_OWNER_PGRP : F_OWNER_PID, id < 0 ? -id : id};

    return put_user(to, &owner) ? 0 : -EFAULT;
}

SYSCALL(fcntl, int descriptor, u32 command, u64 argument)
{
    struct file *file = descriptor_any_file(descriptor);

    if (!file)
        return -EBADF;
    switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
        if (!is_allowed((int)argument))
            return -EINVAL;
        return add_from((int)argument, file_hold(file), command == F_DUPFD_CLOEXEC);
    case F_GETFD:
        return own_table()->items[descriptor].close_on_exec ? FD_CLOEXEC : 0;
    case F_SETFD:
        own_table()->items[descriptor].close_on_exec = argument & FD_CLOEXEC;
        return 0;
    case F_GETFL:
        return file->flags;
    case F_SETFL:
        file->flags = (file->flags & ~CHANGEABLE_FLAGS) | (argument & CHANGEABLE_FLAGS);
        return signal_io_enable(file, argument & FASYNC);
    case F_SETOWN:
        return signal_io_set_owner(file, (s32)argument);
    case F_GETOWN:
        return signal_io_owner(file);
    case F_GETOWN_EX: /* which is how glibc asks */
        return tell_owner(file, argument);
    case F_GETLK:
    case F_SETLK:
    case F_SETLKW:
    case F_OFD_GETLK:
    case F_OFD_SETLK:
    case F_OFD_SETLKW:
        return locks_control(descriptor, command, argument);
    case F_GET_SEALS:
        return regular_seals(file);
    case F_ADD_SEALS:
        return regular_add_seals(file, (u32)argument);
    case F_GETPIPE_SZ:
        return pipe_capacity(file);
    case F_SETPIPE_SZ:
        return pipe_set_capacity(file, (u32)argument);
    default:
        return syscall_unsupported(EINVAL);
    }
}

SYSCALL(ioctl, int descriptor, u32 request, u64 argument)
{
    struct file *file = descriptor_file(descriptor);
    int value;

    if (!file)
        return -EBADF;
    switch (request) {
    case FIOCLEX:
    case FIONCLEX:
        own_table()->items[descriptor].close_on_exec = request == FIOCLEX;
        return 0;
    case FIONBIO:
        if (!get_user(&value, argument))
            return -EFAULT;
        file->flags = (file->flags & ~(u32)O_NONBLOCK) | (value ? O_NONBLOCK : 0);
        return 0;
    case FIOASYNC:
        if (!get_user(&value, argument))
            return -EFAULT;
        return value && !file->ops->send ? -ENOTTY : signal_io_enable(file, value);
    case FIONREAD:
        if (!file->ops->bytes_ready)
            return -ENOTTY;
        value = (int)MIN(file->ops->bytes_ready(file), INT32_MAX);
        return put_user(argument, &value) ? 0 : -EFAULT;
    default:
        return file->ops->ioctl ? file->ops->ioctl(file, request, argument) : -ENOTTY;
    }
}
