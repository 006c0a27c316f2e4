#include "core/linux/fs/pipe.h"

#include "core/base/clock.h"
#include "core/linux/fs/byte_queue.h"
#include "core/linux/fs/lookup.h"
#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/memory/heap.h"

#define FIRST_CAPACITY   (64 * KIB)
#define LARGEST_CAPACITY MIB

struct side {
    u32 files;
    u32 opens; /* ever, so that a wait sees one that came and went */
};

struct pipe {
    struct readiness readiness;
    struct byte_queue bytes;
    size_t capacity;
    struct side readers, writers;
    struct readiness openings;
};

static size_t room_in(const struct pipe *pipe)
{
    return pipe->capacity - pipe->bytes.size;
}

static s64 receive(struct file *file, struct transfer *to)
{
    struct pipe *pipe = file->state;

    while (to->left && !pipe->bytes.size && pipe->writers.files) {
        s64 error = to->never_wait ? -EAGAIN : file_wait(file, POLLIN);

        if (error)
            return error;
    }

    size_t size = MIN(to->left, pipe->bytes.size);
    bool was_full = room_in(pipe) < ATOMIC_WRITE_SIZE;

    if (!queue_copy(&pipe->bytes, 0, to, size))
        return -EFAULT;
    if (!to->peeks)
        queue_drop(&pipe->bytes, size);
    if (was_full && room_in(pipe) >= ATOMIC_WRITE_SIZE)
        readiness_signal(&pipe->readiness, POLLOUT);
    return (s64)size;
}

static s64 send(struct file *file, struct transfer *from)
{
    struct pipe *pipe = file->state;
    size_t done = 0;
    s64 error = file->flags & O_DIRECT ? syscall_unsupported(EINVAL) : 0;

    while (from->left && !error) {
        size_t part = MIN(from->left, room_in(pipe));

        if (!pipe->readers.files) {
            signal_raise(SIGPIPE);
            error = -EPIPE;
        } else if (part < MIN(from->left, ATOMIC_WRITE_SIZE)) {
            error = from->never_wait ? -EAGAIN : file_wait(file, POLLOUT);
        } else {
            error = queue_append(&pipe->bytes, from, part);
            done += error ? 0 : part;
            readiness_signal(&pipe->readiness, POLLIN);
        }
    }
    return count_or_error(done, error);
}

static u32 poll_pipe(struct file *file, u32 wanted)
{
    const struct pipe *pipe = file->state;
    bool writers_left = !pipe->writers.files && pipe->writers.opens != file->writers_missed;
    u32 ready = 0;

    (void)wanted;
    if (file_is_readable(file))
        ready |= (pipe->bytes.size ? POLLIN : 0) | (writers_left ? POLLHUP : 0);
    if (file_is_writable(file))
        ready |= (room_in(pipe) >= ATOMIC_WRITE_SIZE ? POLLOUT : 0) |
                 (pipe->readers.files ? 0 : POLLERR);
    return ready;
}

static size_t bytes_ready(const struct file *file)
{
    return ((const struct pipe *)file->state)->bytes.size;
}

static s64 join(struct file *file)
{
    struct pipe *pipe =
        file->node->argument ? (void *)file->node->argument : heap_alloc(sizeof(*pipe));

    if (!pipe)
        return -ENOMEM;
    if (!pipe->capacity)
        pipe->capacity = FIRST_CAPACITY;
    file->node->argument = (u64)pipe;
    file->state = pipe;
    file->readiness = &pipe->readiness;
    pipe->readers.files += file_is_readable(file);
    pipe->readers.opens += file_is_readable(file);
    pipe->writers.files += file_is_writable(file);
    pipe->writers.opens += file_is_writable(file);
    readiness_signal(&pipe->openings, POLLIN);
    return 0;
}

/* One with a name waits for its other side. */
static s64 open_pipe(struct file *file)
{
    const struct pipe *old = (const void *)file->node->argument;
    bool has_name = file->node->links;

    if (has_name && file->flags & O_NONBLOCK && !file_is_readable(file) &&
        !(old && old->readers.files))
        return -ENXIO;

    s64 error = join(file);
    if (error || !has_name)
        return error;

    struct pipe *pipe = file->state;
    file->writers_missed = pipe->writers.opens - pipe->writers.files;
    if (file->flags & O_NONBLOCK)
        return 0;

    const struct side *other = file_is_readable(file) ? &pipe->writers : &pipe->readers;
    for (u32 opens = other->opens; !error && !other->files && other->opens == opens;)
        error = readiness_wait(&pipe->openings, POLLIN, TIME_NEVER);
    return error;
}

static void close_pipe(struct file *file)
{
    struct pipe *pipe = file->state;

    if (!pipe)
        return;
    pipe->readers.files -= file_is_readable(file);
    pipe->writers.files -= file_is_writable(file);
    if (!pipe->readers.files || !pipe->writers.files)
        readiness_signal(&pipe->readiness, POLL_EVERYTHING);
    if (!pipe->readers.files && !pipe->writers.files) {
        queue_drop(&pipe->bytes, pipe->bytes.size);
        heap_free(pipe);
        file->node->argument = 0;
    }
}

const struct file_ops pipe_ops = {
    .open = open_pipe,
    .receive = receive,
    .send = send,
    .poll = poll_pipe,
    .bytes_ready = bytes_ready,
    .close = close_pipe,
    .can_peek = true,
};

/* The host's streams pass for pipes too, of the usual size. */
s64 pipe_capacity(const struct file *file)
{
    if (file->ops == &pipe_ops)
        return (s64)((const struct pipe *)file->state)->capacity;
    return S_ISFIFO(file->node->mode) ? (s64)FIRST_CAPACITY : -EBADF;
}

s64 pipe_set_capacity(struct file *file, u32 size)
{
    struct pipe *pipe = file->state;
    size_t capacity = PAGE_SIZE;

    if (file->ops != &pipe_ops)
        return size > FIRST_CAPACITY && S_ISFIFO(file->node->mode) ? -EPERM : pipe_capacity(file);
    if (size > LARGEST_CAPACITY)
        return -EPERM;
    while (capacity < size)
        capacity *= 2;
    if (capacity < pipe->bytes.size)
        return -EBUSY;
    pipe->capacity = capacity;
    readiness_signal(&pipe->readiness, POLLOUT);
    return (s64)capacity;
}

SYSCALL(pipe2, u64 to, u32 flags)
{
    if (flags & ~(u32)(O_CLOEXEC | O_NONBLOCK))
        return flags & O_DIRECT ? syscall_unsupported(EINVAL) : -EINVAL;

    struct file *reader = file_create_anonymous(&pipe_ops, S_IFIFO, flags | O_RDONLY, NULL);
    struct file *writer = reader ? file_create(&pipe_ops, reader->node, flags | O_WRONLY) : NULL;

    if (!writer || join(reader) || join(writer)) {
        file_release(reader);
        file_release(writer);
        return -ENOMEM;
    }
    reader->node->ops = &pipe_ops;
    return file_add_pair(reader, writer, flags & O_CLOEXEC, to);
}

SYSCALL(pipe, u64 to)
{
    return sys_pipe2(to, 0);
}

SYSCALL(mknodat, int directory, u64 path, u16 mode)
{
    u32 type = mode & S_IFMT ?: S_IFREG;
    struct place place;

    if (!S_ISREG(type) && !S_ISFIFO(type) && !S_ISSOCK(type))
        return S_ISCHR(type) || S_ISBLK(type) || S_ISDIR(type) ? -EPERM : -EINVAL;

    s64 error = path_resolve(directory, path, AT_SYMLINK_NOFOLLOW, &place)
                    ?: place_create(&place, type | (mode & PERMISSION_BITS));
    if (!error && S_ISFIFO(type))
        place.node->ops = &pipe_ops;
    return error;
}

SYSCALL(mknod, u64 path, u16 mode)
{
    return sys_mknodat(AT_FDCWD, path, mode);
}
