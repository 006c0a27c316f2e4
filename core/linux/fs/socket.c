/*
 * Sockets that stay inside the process: the stream pairs with which event loops wake themselves,
 * and local sockets that find nobody to connect to, as when libc looks for a name service.
 */

#include "core/linux/fs/pipe.h"
#include "core/linux/syscall.h"
#include "core/space/user_copy.h"

/* Linux leaves these to libc's headers. */
enum {
    AF_UNIX = 1,
    SOCK_STREAM = 1,
    SOCK_TYPE_MASK = 0xf
};
enum {
    MSG_DONTWAIT = 0x40,
    MSG_NOSIGNAL = 0x4000
};
enum {
    SHUT_RD,
    SHUT_WR,
    SHUT_RDWR
};

static const struct file_ops unconnected_ops;

static s64 find_socket(int descriptor, bool connected, struct file **file)
{
    if (!(*file = descriptor_file(descriptor)))
        return -EBADF;
    if (!S_ISSOCK((*file)->node->mode))
        return -ENOTSOCK;
    return connected && !pipe_is_end(*file) ? -ENOTCONN : 0;
}

SYSCALL(socket, int family, u32 type)
{
    if (family != AF_UNIX)
        return syscall_unsupported(EAFNOSUPPORT);
    return descriptor_add(
        file_create_anonymous(&unconnected_ops, S_IFSOCK, O_RDWR | (type & O_NONBLOCK), NULL),
        type & O_CLOEXEC);
}

SYSCALL(socketpair, int family, u32 type, int protocol, u64 to)
{
    if (family != AF_UNIX || (type & SOCK_TYPE_MASK) != SOCK_STREAM || protocol)
        return syscall_unsupported(EOPNOTSUPP);
    return pipe_open_pair(S_IFSOCK, type & ~(u32)SOCK_TYPE_MASK, to);
}

SYSCALL(connect, int descriptor)
{
    struct file *file;
    s64 error = find_socket(descriptor, false, &file);

    return error ? error : pipe_is_end(file) ? -EISCONN : -ENOENT;
}

static s64 transfer(int descriptor, u64 buffer, size_t size, u32 flags, bool sending)
{
    struct pipe_manner manner = {flags & MSG_DONTWAIT, flags & MSG_NOSIGNAL};
    struct file *file;
    s64 result = find_socket(descriptor, true, &file);

    if (result || flags & ~(u32)(MSG_DONTWAIT | MSG_NOSIGNAL))
        return result ? result : syscall_unsupported(EOPNOTSUPP);
    result = (sending ? pipe_write : pipe_read)(file_hold(file), buffer, size, manner);
    file_release(file);
    return result;
}

SYSCALL(sendto, int descriptor, u64 buffer, size_t size, u32 flags)
{
    return transfer(descriptor, buffer, size, flags, true);
}

SYSCALL(recvfrom, int descriptor, u64 buffer, size_t size, u32 flags, u64 sender, u64 sender_size)
{
    if (sender && !put_user(sender_size, &(u32){0}))
        return -EFAULT;
    return transfer(descriptor, buffer, size, flags, false);
}

SYSCALL(shutdown, int descriptor, u32 how)
{
    struct file *file;
    s64 error = how > SHUT_RDWR ? -EINVAL : find_socket(descriptor, true, &file);

    if (!error)
        pipe_shut(file, how != SHUT_WR, how != SHUT_RD);
    return error;
}

/* No socket here has a name, so an address is only its family. */
static s64 tell_name(int descriptor, bool of_peer, u64 address, u64 size_at)
{
    struct file *file;
    s64 error = find_socket(descriptor, of_peer, &file);
    u16 family = AF_UNIX;
    u32 size;

    if (!error &&
        !(get_user(&size, size_at) && copy_to_user(address, &family, MIN(size, sizeof(family))) &&
          put_user(size_at, &(u32){sizeof(family)})))
        return -EFAULT;
    return error;
}

SYSCALL(getsockname, int descriptor, u64 address, u64 size_at)
{
    return tell_name(descriptor, false, address, size_at);
}

SYSCALL(getpeername, int descriptor, u64 address, u64 size_at)
{
    return tell_name(descriptor, true, address, size_at);
}
