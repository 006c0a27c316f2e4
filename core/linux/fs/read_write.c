/* The syscalls that move data through a descriptor. */

#include "core/linux/fs/regular.h"
#include "core/linux/syscall.h"
#include "core/space/user_copy.h"

#include <linux/fs.h>
#include <linux/uio.h>

#define OWN_POSITION (-1L)

struct transfer {
    bool writing;
    s64 offset;  /* or OWN_POSITION */
    u64 vectors; /* the program's array, or 0 for `only` */
    size_t count;
    struct iovec only;
};

static bool read_vector(const struct transfer *transfer, size_t index, struct iovec *vector)
{
    *vector = transfer->only;
    return !transfer->vectors || get_user(vector, transfer->vectors + index * sizeof(*vector));
}

/* Keeps a small write in one piece, however many vectors it has. */
static s64 await_room_for_all(struct file *file, const struct transfer *transfer)
{
    size_t total = 0;

    for (size_t i = 0; i < transfer->count; i++) {
        struct iovec vector;

        if (!read_vector(transfer, i, &vector))
            return -EFAULT;
        if (vector.iov_len > ATOMIC_WRITE_SIZE - total)
            return 0;
        total += vector.iov_len;
    }
    return file->ops->await_room(file, total);
}

static s64 move_vectors(struct file *file, const struct transfer *transfer, u64 *position)
{
    s64 error = transfer->writing && file->ops->await_room ? await_room_for_all(file, transfer) : 0;
    s64 total = 0;

    if (error)
        return error;
    for (size_t i = 0; i < transfer->count; i++) {
        struct iovec vector;

        if (!read_vector(transfer, i, &vector))
            return total ? total : -EFAULT;

        size_t size = MIN(vector.iov_len, (size_t)(LARGEST_TRANSFER - total));
        if (!size && transfer->vectors)
            continue;
        if (total && !transfer->writing && !file_poll(file, POLLIN))
            break; /* a read that has something does not wait for more */

        s64 moved = (transfer->writing ? file->ops->write : file->ops->read)(
            file, (u64)vector.iov_base, size, position);
        if (moved < 0)
            return total ? total : moved;
        total += moved;
        if ((size_t)moved < size)
            break;
    }
    return total;
}

static s64 move(int descriptor, struct transfer transfer)
{
    struct file *file = descriptor_file(descriptor);
    u64 position = (u64)transfer.offset;

    if (!file || !(transfer.writing ? file_is_writable(file) : file_is_readable(file)))
        return -EBADF;
    if (transfer.offset != OWN_POSITION && !file->ops->seekable)
        return -ESPIPE;
    if (!(transfer.writing ? file->ops->write : file->ops->read) || transfer.count > UIO_MAXIOV ||
        transfer.offset < OWN_POSITION)
        return -EINVAL;

    s64 result = move_vectors(file_hold(file), &transfer,
                              transfer.offset == OWN_POSITION ? &file->position : &position);
    file_release(file);
    return result;
}

static s64 move_buffer(int descriptor, bool writing, u64 buffer, size_t size, s64 offset)
{
    return move(descriptor, (struct transfer){writing, offset, 0, 1, {(void *)buffer, size}});
}

static s64 move_array(int descriptor, bool writing, u64 vectors, size_t count, s64 offset)
{
    if (!vectors && count)
        return -EFAULT;
    return move(descriptor, (struct transfer){writing, offset, vectors, count, {0}});
}

SYSCALL(read, int descriptor, u64 buffer, size_t size)
{
    return move_buffer(descriptor, false, buffer, size, OWN_POSITION);
}

SYSCALL(write, int descriptor, u64 buffer, size_t size)
{
    return move_buffer(descriptor, true, buffer, size, OWN_POSITION);
}

SYSCALL(pread64, int descriptor, u64 buffer, size_t size, s64 offset)
{
    return offset < 0 ? -EINVAL : move_buffer(descriptor, false, buffer, size, offset);
}

SYSCALL(pwrite64, int descriptor, u64 buffer, size_t size, s64 offset)
{
    return offset < 0 ? -EINVAL : move_buffer(descriptor, true, buffer, size, offset);
}

SYSCALL(readv, int descriptor, u64 vectors, size_t count)
{
    return move_array(descriptor, false, vectors, count, OWN_POSITION);
}

SYSCALL(writev, int descriptor, u64 vectors, size_t count)
{
    return move_array(descriptor, true, vectors, count, OWN_POSITION);
}

SYSCALL(preadv, int descriptor, u64 vectors, size_t count, s64 offset)
{
    return move_array(descriptor, false, vectors, count, offset);
}
SYSCALL_ALIAS(preadv2, preadv);

SYSCALL(pwritev, int descriptor, u64 vectors, size_t count, s64 offset)
{
    return move_array(descriptor, true, vectors, count, offset);
}

SYSCALL(lseek, int descriptor, s64 offset, u32 whence)
{
    struct file *file = descriptor_file(descriptor);

    if (!file || !file->ops->seekable)
        return file ? -ESPIPE : -EBADF;

    u64 size = file->node->content.size, position = (u64)offset;
    if (whence > SEEK_MAX)
        return -EINVAL;
    if ((whence == SEEK_DATA || whence == SEEK_HOLE) && position >= size)
        return -ENXIO;
    position += whence == SEEK_CUR ? file->position : whence == SEEK_END ? size : 0;
    position = whence == SEEK_HOLE ? size : position;
    if ((s64)position < 0)
        return -EINVAL;
    file->position = position;
    return (s64)position;
}

SYSCALL(ftruncate, int descriptor, u64 size)
{
    const struct file *file = descriptor_file(descriptor);

    if (!file)
        return -EBADF;
    return file->ops == &regular_file_ops && file_is_writable(file)
               ? regular_resize(file->node, size)
               : -EINVAL;
}

SYSCALL(fallocate, int descriptor, int mode, s64 offset, s64 size)
{
    const struct file *file = descriptor_file(descriptor);

    if (!file || !file_is_writable(file))
        return -EBADF;
    if (offset < 0 || size <= 0)
        return -EINVAL;
    if (file->ops != &regular_file_ops)
        return -EOPNOTSUPP;
    if (mode)
        return syscall_unsupported(EOPNOTSUPP);
    return regular_resize(file->node, MAX((u64)offset + (u64)size, file->node->content.size));
}

/* RAM is the only storage: there is nothing to write back or to read ahead. */
SYSCALL(fsync, int descriptor)
{
    const struct file *file = descriptor_file(descriptor);

    return !file ? -EBADF : file->ops->seekable ? 0 : -EINVAL;
}
SYSCALL_ALIAS(fdatasync, fsync);
SYSCALL_ALIAS(syncfs, fsync);
SYSCALL_ALIAS(sync_file_range, fsync);
SYSCALL_ALIAS(readahead, fsync);

SYSCALL(fadvise64, int descriptor)
{
    s64 error = sys_fsync(descriptor);

    return error == -EINVAL ? -ESPIPE : error;
}

SYSCALL(sync, void)
{
    return 0;
}
