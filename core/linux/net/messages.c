/* The syscalls that send and receive. */

#include <linux/uio.h>

#include "core/linux/clocks.h"
#include "core/linux/net/control.h"
#include "core/linux/syscall.h"
#include "core/sched/job_clock.h"
#include "core/space/user_copy.h"

static s64 send_to(struct socket *socket, struct transfer *from, const struct msghdr *header,
                   u32 flags)
{
    struct envelope envelope;
    s64 result = 0;

    envelope_start(&envelope);
    envelope.is_addressed = header->name && header->name_size && !socket_is_tcp(socket);
    if (envelope.is_addressed)
        result = address_from_user(socket, header->name, header->name_size, &envelope.address);
    if (!result && header->control_size)
        result = control_from_user(socket, header, &envelope);
    from->never_wait = flags & MSG_DONTWAIT;
    if (!result)
        result = socket_send(socket, from, &envelope, flags);
    rights_release(envelope.rights);
    return result;
}

SYSCALL(sendto, int descriptor, u64 buffer, size_t size, u32 flags, u64 name, int name_size)
{
    struct transfer from = transfer_of_buffer(buffer, size);
    struct msghdr header = {.name = name, .name_size = name_size};
    struct socket *socket;

    return socket_hold(descriptor, &socket)
               ?: socket_release(socket, send_to(socket, &from, &header, flags));
}

static s64 read_header(u64 at, struct msghdr *header, struct transfer *transfer)
{
    if (!get_user(header, at))
        return -EFAULT;
    if (header->vector_count > UIO_MAXIOV)
        return -EMSGSIZE;
    return transfer_of_vectors(transfer, header->vectors, header->vector_count);
}

static s64 send_message(struct socket *socket, u64 at, u32 flags)
{
    struct msghdr header;
    struct transfer from;

    return read_header(at, &header, &from) ?: send_to(socket, &from, &header, flags);
}

SYSCALL(sendmsg, int descriptor, u64 at, u32 flags)
{
    struct socket *socket;

    return socket_hold(descriptor, &socket)
               ?: socket_release(socket, send_message(socket, at, flags));
}

/* The caller releases the envelope's rights, whatever the result. */
static s64 receive_from(struct socket *socket, struct transfer *to, struct envelope *envelope,
                        u32 flags, u64 name, u64 name_size_at)
{
    envelope_start(envelope);
    to->never_wait = flags & MSG_DONTWAIT;
    to->peeks = flags & MSG_PEEK;

    s64 size = socket_receive(socket, to, envelope, flags);
    if (size < 0 || !name)
        return size;
    return address_to_user(socket, envelope->is_addressed ? &envelope->address : NULL, name,
                           name_size_at)
               ?: size;
}

SYSCALL(recvfrom, int descriptor, u64 buffer, size_t size, u32 flags, u64 name, u64 name_size_at)
{
    struct transfer to = transfer_of_buffer(buffer, size);
    struct envelope envelope;
    struct socket *socket;
    s64 result = socket_hold(descriptor, &socket);

    if (result)
        return result;
    result = receive_from(socket, &to, &envelope, flags, name, name_size_at);
    rights_release(envelope.rights);
    return socket_release(socket, result);
}

static s64 receive_message(struct socket *socket, u64 at, u32 flags)
{
    struct msghdr header;
    struct transfer to;
    struct envelope envelope;
    s64 result = read_header(at, &header, &to);

    if (result)
        return result;
    result = receive_from(socket, &to, &envelope, flags, header.name,
                          at + offsetof(struct msghdr, name_size));
    if (result >= 0) {
        header.flags = (flags & MSG_CMSG_CLOEXEC) | (envelope.is_cut ? MSG_TRUNC : 0);
        control_to_user(socket, &envelope, &header);
        if (!put_user(at + offsetof(struct msghdr, control_size), &header.control_size) ||
            !put_user(at + offsetof(struct msghdr, flags), &header.flags))
            result = -EFAULT;
    }
    rights_release(envelope.rights);
    return result;
}

SYSCALL(recvmsg, int descriptor, u64 at, u32 flags)
{
    struct socket *socket;

    return socket_hold(descriptor, &socket)
               ?: socket_release(socket, receive_message(socket, at, flags));
}

/* As on Linux, the deadline is looked at only between messages. */
static s64 repeat(s64 (*move)(struct socket *, u64, u32), int descriptor, u64 array, u32 count,
                  u32 flags, u64 deadline)
{
    struct socket *socket;
    s64 result = socket_hold(descriptor, &socket);
    size_t done = 0;

    if (result)
        return result;
    while (done < MIN(count, UIO_MAXIOV) && !(done && job_clock_now() >= deadline)) {
        u64 at = array + done * sizeof(struct mmsghdr);

        result = move(socket, at, done && flags & MSG_WAITFORONE ? flags | MSG_DONTWAIT : flags);
        if (result >= 0 && !put_user(at + offsetof(struct mmsghdr, size), &(u32){(u32)result}))
            result = -EFAULT;
        if (result < 0)
            break;
        done++;
    }
    if (done && (result == -ECONNREFUSED || result == -ECONNRESET))
        socket->error = (int)-result; /* for the next call, as this one cannot tell */
    return socket_release(socket, count_or_error(done, result));
}

SYSCALL(sendmmsg, int descriptor, u64 array, u32 count, u32 flags)
{
    return repeat(send_message, descriptor, array, count, flags & ~(u32)MSG_WAITFORONE, TIME_NEVER);
}

SYSCALL(recvmmsg, int descriptor, u64 array, u32 count, u32 flags, u64 timeout)
{
    u64 deadline;
    s64 result = deadline_from_user(timeout, CLOCK_MONOTONIC, false, &deadline)
                     ?: repeat(receive_message, descriptor, array, count, flags, deadline);

    if (result > 0 && timeout) {
        struct timespec left = timespec_of(time_left_until(deadline));

        put_user(timeout, &left);
    }
    return result;
}
