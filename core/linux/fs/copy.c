/*
 * The syscalls that copy from one descriptor to another, here between regular files only. Linux too
 * answers EINVAL for some pairs of files, and callers take that as a hint to read and write.
 */
#include "core/linux/fs/regular.h"
#include "core/linux/syscall.h"
#include "core/space/user_copy.h"

struct side {
    struct file *file;
    u64 offset_at; /* in the program; 0 for the file's own position */
    u64 offset;
};

static s64 find_side(int descriptor, u64 offset_at, struct side *side)
{
    struct file *file = descriptor_file(descriptor);

    if (!file)
        return -EBADF;
    *side = (struct side){file, offset_at, file->position};
    if (offset_at && !get_user(&side->offset, offset_at))
        return -EFAULT;
    return side->offset > INT64_MAX ? -EINVAL : 0;
}

static bool advance(const struct side *side, u64 size)
{
    if (side->offset_at)
        return put_user(side->offset_at, &(u64){side->offset + size});
    side->file->position = side->offset + size;
    return true;
}

static s64 copy(const struct side *from, const struct side *to, u64 size)
{
    const struct content *source = &from->file->node->content;
    struct content *target = &to->file->node->content;

    size = MIN(MIN(size, LARGEST_TRANSFER), source->size - MIN(from->offset, source->size));
    if (!size)
        return 0;
    if (source == target && from->offset < to->offset + size && to->offset < from->offset + size)
        return -EINVAL;
    if (to->offset + size > MAX_CONTENT_SIZE)
        return -EFBIG;

    u64 done = content_copy(target, to->offset, source, from->offset, size);
    target->written = true;
    node_touch(to->file->node);
    if (!done)
        return -ENOSPC;
    return advance(from, done) && advance(to, done) ? (s64)done : -EFAULT;
}

SYSCALL(copy_file_range, int input, u64 input_offset_at, int output, u64 output_offset_at,
        size_t size, u32 flags)
{
    struct side from, to;
    s64 error = find_side(input, input_offset_at, &from);

    if (error || (error = find_side(output, output_offset_at, &to)))
        return error;
    if (!file_is_readable(from.file) || !file_is_writable(to.file))
        return -EBADF;
    if (flags || from.file->ops != &regular_file_ops || to.file->ops != &regular_file_ops ||
        to.file->flags & O_APPEND)
        return -EINVAL;
    return copy(&from, &to, size);
}

SYSCALL(sendfile, int output, int input, u64 offset_at, size_t size)
{
    return sys_copy_file_range(input, offset_at, output, 0, size, 0);
}

SYSCALL(splice, void)
{
    return -EINVAL;
}
