#include "core/linux/fs/pipe.h"

#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"

/* One direction. */
struct lane {
    u8 *data;
    u64 written, read; /* bytes ever */
    bool has_reader, has_writer;
};

struct pipe {
    struct readiness readiness[2];
    struct file *ends[2];
    struct lane lanes[2]; /* each towards the end of its number; a plain pipe uses only the first */
};

static struct lane *lane_of(const struct file *file, bool incoming)
{
    struct pipe *pipe = file->state;

    return &pipe->lanes[(file == pipe->ends[1]) == incoming];
}

static void signal_other_end(const struct file *file, u32 events)
{
    struct pipe *pipe = file->state;

    readiness_signal(&pipe->readiness[file != pipe->ends[1]], events);
}

static size_t bytes_in(const struct lane *lane)
{
    return lane->written - lane->read;
}

s64 pipe_read(struct file *file, u64 buffer, size_t size, struct pipe_manner manner)
{
    struct lane *lane = lane_of(file, true);
    size_t done = 0;
    s64 error = 0;

    while (size && !error && !bytes_in(lane) && lane->has_writer && lane->has_reader)
        error = manner.never_wait ? -EAGAIN : file_wait(file, POLLIN);
    for (size_t part; !error && (part = MIN(size - done, bytes_in(lane))); done += part) {
        part = MIN(part, PIPE_CAPACITY - lane->read % PIPE_CAPACITY);
        if (!copy_to_user(buffer + done, lane->data + lane->read % PIPE_CAPACITY, part)) {
            error = -EFAULT;
            break;
        }
        lane->read += part;
    }
    if (done && PIPE_CAPACITY - bytes_in(lane) - done < ATOMIC_WRITE_SIZE)
        signal_other_end(file, POLLOUT);
    return done ? (s64)done : error;
}

s64 pipe_write(struct file *file, u64 buffer, size_t size, struct pipe_manner manner)
{
    struct lane *lane = lane_of(file, false);
    size_t done = 0;
    s64 error = 0;

    while (done < size && !error) {
        size_t room = PIPE_CAPACITY - bytes_in(lane), offset = lane->written % PIPE_CAPACITY;
        size_t part = MIN(MIN(size - done, room), PIPE_CAPACITY - offset);

        if (!lane->has_reader || !lane->has_writer) {
            error = -EPIPE;
        } else if (!room || (size <= ATOMIC_WRITE_SIZE && room < size - done)) {
            error = manner.never_wait ? -EAGAIN : file_wait(file, POLLOUT);
        } else if (!copy_from_user(lane->data + offset, buffer + done, part)) {
            error = -EFAULT;
        } else {
            lane->written += part;
            done += part;
            signal_other_end(file, POLLIN);
        }
    }
    if (error == -EPIPE && !manner.no_signal)
        signal_raise(SIGPIPE);
    return done ? (s64)done : error;
}

void pipe_shut(struct file *file, bool reading, bool writing)
{
    lane_of(file, true)->has_reader &= !reading;
    lane_of(file, false)->has_writer &= !writing;
    readiness_signal(file->readiness, POLL_EVERYTHING);
    signal_other_end(file, POLL_EVERYTHING);
}

static s64 read_end(struct file *file, u64 buffer, size_t size, u64 *position)
{
    (void)position;
    return pipe_read(file, buffer, size, (struct pipe_manner){0});
}

static s64 write_end(struct file *file, u64 buffer, size_t size, u64 *position)
{
    (void)position;
    return pipe_write(file, buffer, size, (struct pipe_manner){0});
}

static s64 await_room(struct file *file, size_t size)
{
    const struct lane *lane = lane_of(file, false);
    s64 error = 0;

    while (!error && PIPE_CAPACITY - bytes_in(lane) < size && lane->has_reader && lane->has_writer)
        error = file_wait(file, POLLOUT);
    return error;
}

static u32 poll_end(struct file *file, u32 wanted)
{
    const struct lane *in = lane_of(file, true), *out = lane_of(file, false);
    u32 readable = bytes_in(in) ? POLLIN : 0;
    u32 writable = PIPE_CAPACITY - bytes_in(out) >= ATOMIC_WRITE_SIZE ? POLLOUT : 0;

    (void)wanted;
    if (S_ISSOCK(file->node->mode))
        return readable | (out->has_reader ? writable : POLLOUT) |
               (in->has_writer ? 0 : POLLIN | POLLRDHUP) |
               (in->has_writer || out->has_reader ? 0 : POLLHUP);
    if (file_is_readable(file))
        return readable | (in->has_writer ? 0 : POLLHUP);
    return writable | (out->has_reader ? 0 : POLLERR);
}

static size_t bytes_ready(const struct file *file)
{
    return bytes_in(lane_of(file, file_is_readable(file)));
}

static void free_if_unused(struct pipe *pipe)
{
    if (pipe->ends[0] || pipe->ends[1])
        return;
    heap_free(pipe->lanes[0].data);
    heap_free(pipe->lanes[1].data);
    heap_free(pipe);
}

static void close_end(struct file *file)
{
    struct pipe *pipe = file->state;

    pipe_shut(file, true, true);
    pipe->ends[file == pipe->ends[1]] = NULL;
    free_if_unused(pipe);
}

static const struct file_ops pipe_ops = {
    .read = read_end,
    .write = write_end,
    .await_room = await_room,
    .poll = poll_end,
    .bytes_ready = bytes_ready,
    .close = close_end,
};

bool pipe_is_end(const struct file *file)
{
    return file->ops == &pipe_ops;
}

static bool open_lane(struct lane *lane)
{
    *lane = (struct lane){.has_reader = true, .has_writer = true};
    return heap_has_plenty() && (lane->data = heap_alloc(PIPE_CAPACITY));
}

static void open_ends(struct pipe *pipe, u32 type, u32 flags)
{
    if (!open_lane(&pipe->lanes[0]) || (type == S_IFSOCK && !open_lane(&pipe->lanes[1])))
        return;
    for (size_t i = 0; i < 2; i++) {
        u32 direction = type == S_IFSOCK ? O_RDWR : i ? O_WRONLY : O_RDONLY;

        if ((pipe->ends[i] = file_create_anonymous(&pipe_ops, type, flags | direction, pipe)))
            pipe->ends[i]->readiness = &pipe->readiness[i];
    }
}

s64 pipe_open_pair(u32 type, u32 flags, u64 to)
{
    if (flags & ~(u32)(O_CLOEXEC | O_NONBLOCK))
        return -EINVAL;

    struct pipe *pipe = heap_alloc(sizeof(*pipe));
    if (!pipe)
        return -ENOMEM;
    open_ends(pipe, type, flags);

    struct file *first = pipe->ends[0], *second = pipe->ends[1];
    free_if_unused(pipe);

    int ends[2];
    ends[0] = (int)descriptor_add(first, flags & O_CLOEXEC);
    ends[1] = (int)descriptor_add(second, flags & O_CLOEXEC);

    s64 error = MIN(ends[0], ends[1]);
    if (error >= 0 && put_user(to, &ends))
        return 0;
    descriptor_close(ends[0]);
    descriptor_close(ends[1]);
    return error < 0 ? error : -EFAULT;
}

SYSCALL(pipe2, u64 to, u32 flags)
{
    return pipe_open_pair(S_IFIFO, flags, to);
}

SYSCALL(pipe, u64 to)
{
    return pipe_open_pair(S_IFIFO, 0, to);
}
