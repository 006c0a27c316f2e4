/*
 * splice, tee and vmsplice. They copy: a stream is peeked at, and loses only what the other end
 * then took, with no sleep in between.
 */
#include "core/linux/fs/copy.h"
#include "core/linux/fs/descriptors.h"
#include "core/linux/fs/jit_files.h"
#include "core/linux/fs/regular.h"
#include "core/linux/syscall.h"
#include "core/memory/heap.h"

#define SPLICE_F_NONBLOCK 2
#define SPLICE_F_ALL      0xf /* the others are hints */
#define LARGEST_PIECE     (64 * KIB)

static bool is_pipe(const struct file *file)
{
    return S_ISFIFO(file->node->mode);
}

static s64 write_to_file(struct copy_end *to, struct bytes piece)
{
    struct node *node = to->file->node;

    if (to->offset + piece.size > MAX_CONTENT_SIZE)
        return -EFBIG;
    if (!content_write(&node->content, to->offset, piece))
        return -ENOSPC;
    node->content.written = true;
    node_touch(node);
    jit_files_note_write(node, to->offset, piece.size);
    return copy_end_advance(to, piece.size) ? (s64)piece.size : -EFAULT;
}

/* -EAGAIN comes with the file that is not ready. */
static s64 move_piece(struct file *from, struct copy_end *to, struct bytes buffer, bool keep,
                      struct file **unready)
{
    struct transfer transfer = transfer_in_kernel(buffer.data, buffer.size);

    transfer.peeks = true;
    *unready = from;

    s64 size = from->ops->receive(from, &transfer);
    if (size <= 0)
        return size;

    *unready = to->file;
    transfer = transfer_in_kernel(buffer.data, (size_t)size);
    size = to->file->ops->send ? to->file->ops->send(to->file, &transfer)
                               : write_to_file(to, (struct bytes){buffer.data, (size_t)size});
    if (size <= 0 || keep)
        return size;
    transfer = transfer_in_kernel(buffer.data, (size_t)size);
    return from->ops->receive(from, &transfer);
}

static s64 from_stream(struct file *from, struct copy_end *to, size_t size, u32 flags, bool keep)
{
    struct bytes buffer = {heap_alloc(MIN(size, LARGEST_PIECE)), MIN(size, LARGEST_PIECE)};
    s64 result = buffer.data ? 0 : -ENOMEM;

    file_hold(from);
    file_hold(to->file);
    while (!result) {
        struct file *unready;

        result = move_piece(from, to, buffer, keep, &unready);
        if (result != -EAGAIN || (flags & SPLICE_F_NONBLOCK && is_pipe(unready)))
            break;
        result = file_wait(unready, unready == from ? POLLIN : POLLOUT);
    }
    file_release(to->file);
    file_release(from);
    heap_free((void *)buffer.data);
    return result;
}

SYSCALL(splice, int input, u64 input_offset_at, int output, u64 output_offset_at, size_t size,
        u32 flags)
{
    struct copy_end from, to;
    s64 error = copy_end_find(input, input_offset_at, false, &from)
                    ?: copy_end_find(output, output_offset_at, true, &to);

    if (error || !size)
        return error;
    if (flags & ~(u32)SPLICE_F_ALL || (!is_pipe(from.file) && !is_pipe(to.file)) ||
        from.file->node == to.file->node)
        return -EINVAL;
    if (!to.file->ops->send && (to.file->ops != &regular_file_ops || to.file->flags & O_APPEND))
        return -EINVAL;
    if (from.file->ops == &regular_file_ops)
        return copy_to_stream(&from, to.file, size, flags & SPLICE_F_NONBLOCK);
    return from.file->ops->can_peek ? from_stream(from.file, &to, size, flags, false) : -EINVAL;
}

SYSCALL(tee, int input, int output, size_t size, u32 flags)
{
    struct copy_end from, to;
    s64 error = copy_end_find(input, 0, false, &from) ?: copy_end_find(output, 0, true, &to);

    if (error || !size)
        return error;
    if (flags & ~(u32)SPLICE_F_ALL || !is_pipe(from.file) || !from.file->ops->can_peek ||
        !is_pipe(to.file) || from.file->node == to.file->node)
        return -EINVAL;
    return from_stream(from.file, &to, size, flags, true);
}

SYSCALL(vmsplice, int descriptor, u64 vectors, size_t count, u32 flags)
{
    struct file *file = descriptor_file(descriptor);
    struct transfer transfer;

    if (flags & ~(u32)SPLICE_F_ALL)
        return -EINVAL;
    if (!file || !is_pipe(file))
        return -EBADF;

    s64 result = transfer_of_vectors(&transfer, vectors, count);
    if (result)
        return result;
    transfer.never_wait = flags & SPLICE_F_NONBLOCK;
    result =
        (file_is_writable(file) ? file->ops->send : file->ops->receive)(file_hold(file), &transfer);
    file_release(file);
    return result;
}
