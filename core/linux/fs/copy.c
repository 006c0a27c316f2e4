/*
 * The syscalls that copy out of a regular file. Linux too answers EINVAL for some pairs of files,
 * and callers take that as a hint to read and write.
 */
#include "core/linux/fs/copy.h"

#include "core/linux/fs/descriptors.h"
#include "core/linux/fs/jit_files.h"
#include "core/linux/fs/regular.h"
#include "core/linux/output.h"
#include "core/linux/syscall.h"
#include "core/space/user_copy.h"

#define COPY_PIECE (256 * KIB) /* between pauses */

s64 copy_end_find(int descriptor, u64 offset_at, bool writing, struct copy_end *end)
{
    struct file *file = descriptor_file(descriptor);

    if (!file || !(writing ? file_is_writable(file) : file_is_readable(file)))
        return -EBADF;
    if (offset_at && !file->ops->seekable)
        return -ESPIPE;
    *end = (struct copy_end){file, offset_at, file->position};
    if (offset_at && !get_user(&end->offset, offset_at))
        return -EFAULT;
    return end->offset > INT64_MAX ? -EINVAL : 0;
}

bool copy_end_advance(struct copy_end *end, u64 size)
{
    end->offset += size;
    if (end->offset_at)
        return put_user(end->offset_at, &end->offset);
    end->file->position = end->offset;
    return true;
}

s64 copy_to_stream(struct copy_end *from, struct file *to, size_t size, bool never_wait)
{
    size_t done = 0;
    s64 result = 0;

    file_hold(from->file);
    file_hold(to);
    for (size = MIN(size, LARGEST_TRANSFER); result >= 0 && done < size;) {
        /* The page is found anew after each sleep, as the file may have been cut short. */
        syscall_pause_after(done);
        output_wait_for_room();
        struct bytes piece = content_piece(&from->file->node->content, from->offset + done);
        struct transfer transfer = transfer_in_kernel(piece.data, MIN(piece.size, size - done));

        if (!piece.size)
            break;
        result = to->ops->send(to, &transfer);
        if (result > 0)
            done += (size_t)result;
        else if (result == -EAGAIN && !never_wait && !(done && S_ISFIFO(to->node->mode)))
            result = file_wait(to, POLLOUT);
    }
    result = copy_end_advance(from, done) ? count_or_error(done, result) : -EFAULT;
    file_release(to);
    file_release(from->file);
    return result;
}

static s64 copy_piece(struct copy_end *from, struct copy_end *to, u64 size)
{
    const struct content *source = &from->file->node->content;
    struct content *target = &to->file->node->content;

    size = MIN(size, source->size - MIN(from->offset, source->size));
    if (!size)
        return 0;
    if (to->offset + size > MAX_CONTENT_SIZE)
        return -EFBIG;

    s64 room = regular_room(to->file->node, to->offset, size);
    if (room < 0)
        return room;

    u64 done = content_copy(target, to->offset, source, from->offset, (u64)room);
    target->written = true;
    node_touch(to->file->node);
    if (!done)
        return -ENOSPC;
    jit_files_note_write(to->file->node, to->offset, done);
    return copy_end_advance(from, done) && copy_end_advance(to, done) ? (s64)done : -EFAULT;
}

static s64 copy(struct copy_end *from, struct copy_end *to, u64 size)
{
    u64 source_size = from->file->node->content.size, done = 0;
    s64 result;

    if (from->file->ops != &regular_file_ops || to->file->ops != &regular_file_ops ||
        to->file->flags & O_APPEND)
        return -EINVAL;
    size = MIN(MIN(size, LARGEST_TRANSFER), source_size - MIN(from->offset, source_size));
    if (from->file->node == to->file->node && from->offset < to->offset + size &&
        to->offset < from->offset + size)
        return -EINVAL;

    file_hold(from->file);
    file_hold(to->file);
    do {
        syscall_pause_after(done);
        result = copy_piece(from, to, MIN(size - done, COPY_PIECE));
        done += (u64)MAX(result, 0);
    } while (result > 0);
    file_release(to->file);
    file_release(from->file);
    return count_or_error(done, result);
}

SYSCALL(copy_file_range, int input, u64 input_offset_at, int output, u64 output_offset_at,
        size_t size, u32 flags)
{
    struct copy_end from, to;
    s64 error = copy_end_find(input, input_offset_at, false, &from)
                    ?: copy_end_find(output, output_offset_at, true, &to);

    if (error)
        return error == -ESPIPE ? -EINVAL : error;
    return flags ? -EINVAL : copy(&from, &to, size);
}

SYSCALL(sendfile, int output, int input, u64 offset_at, size_t size)
{
    struct copy_end from, to;
    s64 error =
        copy_end_find(input, offset_at, false, &from) ?: copy_end_find(output, 0, true, &to);

    if (error)
        return error;
    if (from.file->ops == &regular_file_ops && to.file->ops->send)
        return copy_to_stream(&from, to.file, size, false);
    return copy(&from, &to, size);
}
