#include "core/linux/fs/pipe.h"

#include "core/linux/fs/file.h"
#include "core/linux/signal.h"
#include "core/linux/syscall.h"
#include "core/memory/heap.h"
#include "core/memory/user_copy.h"

#define ATOMIC_WRITE_SIZE 4096

struct pipe {
    struct readiness readiness;
    u8 *data;
    u64 written, read; /* bytes ever */
    bool has_reader, has_writer;
};

static size_t bytes_in_pipe(const struct file *file)
{
    const struct pipe *pipe = file->state;

    return pipe->written - pipe->read;
}

static s64 read_pipe(struct file *file, u64 buffer, size_t size, u64 *position)
{
    struct pipe *pipe = file->state;
    size_t done = 0;
    s64 error = 0;

    (void)position;
    while (size && !error && !bytes_in_pipe(file) && pipe->has_writer)
        error = file_wait(file);
    for (size_t part; !error && (part = MIN(size - done, bytes_in_pipe(file))); done += part) {
        part = MIN(part, PIPE_CAPACITY - pipe->read % PIPE_CAPACITY);
        if (!copy_to_user(buffer + done, pipe->data + pipe->read % PIPE_CAPACITY, part)) {
            error = -EFAULT;
            break;
        }
        pipe->read += part;
    }
    if (done)
        readiness_changed(&pipe->readiness);
    return done ? (s64)done : error;
}

static s64 write_pipe(struct file *file, u64 buffer, size_t size, u64 *position)
{
    struct pipe *pipe = file->state;
    size_t done = 0;
    s64 error = 0;

    (void)position;
    while (done < size && !error) {
        size_t room = PIPE_CAPACITY - bytes_in_pipe(file), offset = pipe->written % PIPE_CAPACITY;
        size_t part = MIN(MIN(size - done, room), PIPE_CAPACITY - offset);

        if (!pipe->has_reader) {
            signal_raise(SIGPIPE);
            error = -EPIPE;
        } else if (!room || (size <= ATOMIC_WRITE_SIZE && room < size - done)) {
            error = file_wait(file);
        } else if (!copy_from_user(pipe->data + offset, buffer + done, part)) {
            error = -EFAULT;
        } else {
            pipe->written += part;
            done += part;
            readiness_changed(&pipe->readiness);
        }
    }
    return done ? (s64)done : error;
}

static u32 poll_pipe(struct file *file, u32 wanted)
{
    const struct pipe *pipe = file->state;

    (void)wanted;
    if (file_is_readable(file))
        return (bytes_in_pipe(file) ? POLLIN : 0) | (pipe->has_writer ? 0 : POLLHUP);
    return (PIPE_CAPACITY - bytes_in_pipe(file) >= ATOMIC_WRITE_SIZE ? POLLOUT : 0) |
           (pipe->has_reader ? 0 : POLLERR);
}

static void free_if_unused(struct pipe *pipe)
{
    if (pipe->has_reader || pipe->has_writer)
        return;
    if (pipe->data)
        pages_release(physical_address(pipe->data), PIPE_CAPACITY);
    heap_free(pipe);
}

static void close_pipe(struct file *file)
{
    struct pipe *pipe = file->state;

    *(file_is_readable(file) ? &pipe->has_reader : &pipe->has_writer) = false;
    readiness_changed(&pipe->readiness);
    free_if_unused(pipe);
}

static const struct file_ops pipe_ops = {
    .read = read_pipe,
    .write = write_pipe,
    .poll = poll_pipe,
    .bytes_ready = bytes_in_pipe,
    .close = close_pipe,
};

static struct file *open_end(struct pipe *pipe, u32 flags, bool *exists)
{
    struct file *file = pipe->data ? file_create_anonymous(&pipe_ops, S_IFIFO, flags, pipe) : NULL;

    if (file)
        file->readiness = &pipe->readiness;
    *exists = file != NULL;
    return file;
}

SYSCALL(pipe2, u64 to, u32 flags)
{
    if (flags & ~(u32)(O_CLOEXEC | O_NONBLOCK))
        return -EINVAL;

    struct pipe *pipe = heap_alloc(sizeof(*pipe));
    if (!pipe)
        return -ENOMEM;

    u64 memory = pages_take(PIPE_CAPACITY, PAGES_FOR_PROGRAM, this_cpu()->node);
    pipe->data = memory ? direct_map(memory) : NULL;

    struct file *reader = open_end(pipe, flags | O_RDONLY, &pipe->has_reader);
    struct file *writer = open_end(pipe, flags | O_WRONLY, &pipe->has_writer);
    free_if_unused(pipe);

    int ends[2];
    ends[0] = (int)descriptor_add(reader, flags & O_CLOEXEC);
    ends[1] = (int)descriptor_add(writer, flags & O_CLOEXEC);

    s64 error = MIN(ends[0], ends[1]);
    if (error >= 0 && put_user(to, &ends))
        return 0;
    descriptor_close(ends[0]);
    descriptor_close(ends[1]);
    return error < 0 ? error : -EFAULT;
}

SYSCALL(pipe, u64 to)
{
    return sys_pipe2(to, 0);
}
