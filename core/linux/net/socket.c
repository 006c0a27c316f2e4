#include "core/linux/net/socket.h"

#include "core/linux/net/connection.h"
#include "core/linux/net/datagram.h"
#include "core/linux/net/interface.h"
#include "core/linux/net/stream.h"
#include "core/linux/process.h"
#include "core/linux/syscall.h"
#include "core/memory/heap.h"
#include "core/sched/job_clock.h"

struct ucred own_credentials(void)
{
    return (struct ucred){this_process()->id, this_credentials()->user.effective,
                          this_credentials()->group.effective};
}

struct socket *socket_create(const struct family *family, u8 type)
{
    struct socket *socket = heap_has_plenty() ? heap_alloc(sizeof(*socket)) : NULL;

    if (!socket)
        return NULL;
    socket->family = family;
    socket->type = type;
    socket->peer_credentials = (struct ucred){0, UINT32_MAX, UINT32_MAX};
    if (family == &ipv4_family)
        socket->local.ip = socket->asked_ip = ip_of_v4((struct in_addr){INADDR_ANY});
    options_set_defaults(socket);
    return socket;
}

void socket_destroy(struct socket *socket)
{
    list_remove(&socket->in_names);
    list_remove(&socket->in_other);
    if (socket_has_connections(socket))
        connection_close(socket);
    else
        datagram_close(socket);
    readiness_end(&socket->room);
    inbox_clear(&socket->inbox); /* last, as it may close other sockets */
    heap_free(socket);
}

s64 socket_take_error(struct socket *socket)
{
    int error = socket->error;

    socket->error = 0;
    return -error;
}

s64 socket_wait(struct socket *socket, struct readiness *readiness, u32 events,
                struct patience *patience)
{
    u64 timeout = events & POLLOUT ? socket->options.send_timeout : socket->options.receive_timeout;

    if (patience->never_wait || socket->file->flags & O_NONBLOCK)
        return -EAGAIN;
    if (!timeout)
        return readiness_wait(readiness, events, TIME_NEVER);
    if (!patience->deadline)
        patience->deadline = job_clock_after(timeout);

    /* As on Linux, a call with a timeout is never restarted. */
    s64 error = readiness_wait(readiness, events, patience->deadline);
    if (error == -ETIMEDOUT)
        return -EAGAIN;
    return error ? -EINTR : 0;
}

s64 socket_send(struct socket *socket, struct transfer *from, struct envelope *envelope, u32 flags)
{
    if (flags & (MSG_OOB | MSG_FASTOPEN))
        return socket->type == SOCK_STREAM ? syscall_unsupported(EOPNOTSUPP) : -EOPNOTSUPP;
    if (socket->type == SOCK_STREAM)
        return stream_send(socket, from, envelope, flags);
    if (socket->family == &netlink_family)
        return netlink_answer(socket, from);
    if (flags & MSG_MORE && !socket_is_unix(socket))
        return syscall_unsupported(EOPNOTSUPP);
    return datagram_send(socket, from, envelope);
}

s64 socket_receive(struct socket *socket, struct transfer *to, struct envelope *envelope, u32 flags)
{
    if (flags & MSG_ERRQUEUE)
        return syscall_unsupported(EAGAIN);
    if (flags & MSG_OOB)
        return socket->type == SOCK_STREAM ? -EINVAL : -EOPNOTSUPP;
    if (socket->type == SOCK_STREAM)
        return stream_receive(socket, to, envelope, flags);
    return datagram_receive(socket, to, envelope, flags);
}

static s64 write_socket(struct file *file, struct transfer *from)
{
    struct envelope envelope;

    envelope_start(&envelope);
    return socket_send(file->state, from, &envelope, 0);
}

static s64 read_socket(struct file *file, struct transfer *to)
{
    struct envelope envelope;

    envelope_start(&envelope);

    s64 result = to->left ? socket_receive(file->state, to, &envelope, 0) : 0;
    rights_release(envelope.rights);
    return result;
}

static u32 poll_socket(struct file *file, u32 wanted)
{
    const struct socket *socket = file->state;
    u32 ready = socket->type == SOCK_STREAM ? stream_poll(socket) : datagram_poll(socket);

    (void)wanted;
    if (socket->state == SOCKET_LISTENING)
        ready = socket->accepted.first ? POLLIN : 0;
    if (socket->read_shut)
        ready |= POLLIN | POLLRDHUP | (socket->write_shut ? POLLHUP : 0);
    if (socket->state == SOCKET_IDLE && socket_has_connections(socket))
        ready |= POLLHUP;
    return ready | (socket->error ? POLLERR : 0);
}

static size_t bytes_ready(const struct file *file)
{
    const struct socket *socket = file->state;
    const struct letter *first = inbox_first(&socket->inbox);

    return socket_has_connections(socket) || !first ? socket->inbox.bytes.size : first->size;
}

static void close_socket(struct file *file)
{
    socket_destroy(file->state);
}

static const struct file_ops socket_ops = {
    .receive = read_socket,
    .send = write_socket,
    .poll = poll_socket,
    .bytes_ready = bytes_ready,
    .ioctl = interface_ioctl,
    .left_in_flight = rights_collect,
    .close = close_socket,
    .can_peek = true,
};

struct file *socket_open(struct socket *socket, u32 flags)
{
    struct file *file =
        socket ? file_create_anonymous(&socket_ops, S_IFSOCK, O_RDWR | flags, socket) : NULL;

    if (file) {
        file->readiness = &socket->readiness;
        socket->file = file;
    } else if (socket) {
        socket_destroy(socket);
    }
    return file;
}

struct socket *socket_of(const struct file *file)
{
    return file->ops == &socket_ops ? file->state : NULL;
}

s64 socket_hold(int descriptor, struct socket **socket)
{
    struct file *file = descriptor_file(descriptor);

    if (!file)
        return -EBADF;
    if (file->ops != &socket_ops)
        return -ENOTSOCK;
    *socket = file_hold(file)->state;
    return 0;
}

s64 socket_release(struct socket *socket, s64 result)
{
    file_release(socket->file);
    return result;
}
