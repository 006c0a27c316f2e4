/* The syscalls that move data through a descriptor. */

#include "core/linux/fs/descriptors.h"
#include "core/linux/fs/regular.h"
#include "core/linux/syscall.h"

#include <linux/fs.h>

#define OWN_POSITION (-1L)

static s64 move_pieces(struct file *file, bool writing, struct transfer *transfer, u64 *position)
{
    size_t done = 0;

    do {
        size_t size = transfer_next_piece(transfer);

        if (!size && transfer->left)
            return count_or_error(done, -EFAULT);

        s64 moved =
            (writing ? file->ops->write : file->ops->read)(file, transfer->at, size, position);
        if (moved < 0)
            return count_or_error(done, moved);
        done += (size_t)moved;
        if ((size_t)moved < size)
            break;
        transfer_advance(transfer, size);
        /* A read that has something does not wait for more. */
    } while (transfer->left && (writing || file_poll(file, POLLIN)));
    return (s64)done;
}

static inline s64 move(int descriptor, bool writing, struct transfer *transfer, s64 offset)
{
    struct file *file = descriptor_file(descriptor);
    u64 position = (u64)offset;
    s64 result = -EINVAL;

    if (!file || !(writing ? file_is_writable(file) : file_is_readable(file)))
        return -EBADF;
    if (offset != OWN_POSITION && !file->ops->seekable)
        return -ESPIPE;

    file_hold(file);
    if (file->ops->send)
        result = (writing ? file->ops->send : file->ops->receive)(file, transfer);
    else if (writing ? file->ops->write : file->ops->read)
        result = move_pieces(file, writing, transfer,
                             offset == OWN_POSITION ? &file->position : &position);
    file_release(file);
    return result;
}

static s64 move_buffer(int descriptor, bool writing, u64 buffer, size_t size, s64 offset)
{
    struct transfer transfer = transfer_of_buffer(buffer, size);

    return move(descriptor, writing, &transfer, offset);
}

/* RAM has no use for the flags about syncing and polling. */
static s64 move_array(int descriptor, bool writing, u64 vectors, size_t count, s64 offset,
                      int flags)
{
    struct file *file = descriptor_file(descriptor);
    struct transfer transfer;
    s64 error = file ? transfer_of_vectors(&transfer, vectors, count) : -EBADF;

    if (error || offset < OWN_POSITION)
        return error ?: -EINVAL;
    if (flags & ~RWF_SUPPORTED || (flags & RWF_NOWAIT && file->ops->poll && !file->ops->send))
        return -EOPNOTSUPP;
    if (flags & RWF_APPEND && writing && file->ops == &regular_file_ops) {
        if (offset == OWN_POSITION)
            file->position = file->node->content.size;
        else
            offset = (s64)file->node->content.size;
    }
    transfer.never_wait = flags & RWF_NOWAIT;
    return move(descriptor, writing, &transfer, offset);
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
    return move_array(descriptor, false, vectors, count, OWN_POSITION, 0);
}

SYSCALL(writev, int descriptor, u64 vectors, size_t count)
{
    return move_array(descriptor, true, vectors, count, OWN_POSITION, 0);
}

SYSCALL(preadv, int descriptor, u64 vectors, size_t count, s64 offset)
{
    return offset < 0 ? -EINVAL : move_array(descriptor, false, vectors, count, offset, 0);
}

SYSCALL(pwritev, int descriptor, u64 vectors, size_t count, s64 offset)
{
    return offset < 0 ? -EINVAL : move_array(descriptor, true, vectors, count, offset, 0);
}

SYSCALL(preadv2, int descriptor, u64 vectors, size_t count, s64 offset, u64 unused, int flags)
{
    (void)unused;
    return move_array(descriptor, false, vectors, count, offset, flags);
}

SYSCALL(pwritev2, int descriptor, u64 vectors, size_t count, s64 offset, u64 unused, int flags)
{
    (void)unused;
    return move_array(descriptor, true, vectors, count, offset, flags);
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
    if (whence == SEEK_CUR)
        position += file->position;
    else if (whence == SEEK_END)
        position += size;
    else if (whence == SEEK_HOLE)
        position = size;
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

    if (!file)
        return -EBADF;
    return file->ops->seekable ? 0 : -EINVAL;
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
