/* The syscalls that make, name and connect sockets. */

#include "core/linux/fs/descriptors.h"
#include "core/linux/net/connection.h"
#include "core/linux/net/datagram.h"
#include "core/linux/syscall.h"
#include "core/space/user_copy.h"

#define FILE_FLAGS ((u32)(O_CLOEXEC | O_NONBLOCK))

s64 address_from_user(const struct socket *socket, u64 from, int size, struct address *address)
{
    struct raw_address raw = {.size = (u32)size};

    if (raw.size > sizeof(raw.bytes))
        return -EINVAL;
    if (!copy_from_user(raw.bytes, from, raw.size))
        return -EFAULT;
    return socket->family->parse(socket, &raw, address);
}

s64 address_to_user(const struct socket *socket, const struct address *address, u64 to, u64 size_at)
{
    struct raw_address raw = {.family = socket->family->number};
    int room;

    if (!get_user(&room, size_at))
        return -EFAULT;
    if (room < 0)
        return -EINVAL;
    if (address)
        socket->family->format(address, &raw);
    return copy_to_user(to, raw.bytes, MIN((u32)room, raw.size)) && put_user(size_at, &raw.size)
               ? 0
               : -EFAULT;
}

static s64 check_inet(u32 type, int protocol)
{
    if (type != SOCK_STREAM && type != SOCK_DGRAM)
        return type == SOCK_RAW ? syscall_unsupported(EPERM) : -ESOCKTNOSUPPORT;
    if (protocol && protocol != (type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP))
        return -EPROTONOSUPPORT;
    return 0;
}

static s64 choose_family(int number, u32 type, int protocol, const struct family **family)
{
    switch (number) {
    case AF_UNIX:
        *family = &unix_family;
        if (protocol && protocol != AF_UNIX)
            return -EPROTONOSUPPORT;
        return type == SOCK_STREAM || type == SOCK_DGRAM || type == SOCK_SEQPACKET
                   ? 0
                   : -ESOCKTNOSUPPORT;
    case AF_INET:
    case AF_INET6:
        *family = number == AF_INET ? &ipv4_family : &ipv6_family;
        return check_inet(type, protocol);
    case AF_NETLINK:
        *family = &netlink_family;
        if (type != SOCK_RAW && type != SOCK_DGRAM)
            return -ESOCKTNOSUPPORT;
        return protocol == NETLINK_ROUTE ? 0 : syscall_unsupported(EPROTONOSUPPORT);
    default:
        return number > 0 && number < AF_COUNT ? syscall_unsupported(EAFNOSUPPORT) : -EAFNOSUPPORT;
    }
}

static s64 open_socket(int number, u32 type_and_flags, int protocol, struct file **file)
{
    u32 type = type_and_flags & SOCK_TYPE_MASK, flags = type_and_flags - type;
    const struct family *family = NULL;
    s64 error = flags & ~FILE_FLAGS ? -EINVAL : choose_family(number, type, protocol, &family);

    *file = error ? NULL : socket_open(socket_create(family, (u8)type), flags);
    return error || *file ? error : -ENOMEM;
}

SYSCALL(socket, int family, u32 type, int protocol)
{
    struct file *file;

    return open_socket(family, type, protocol, &file) ?: descriptor_add(file, type & O_CLOEXEC);
}

SYSCALL(socketpair, int family, u32 type, int protocol, u64 to)
{
    struct file *first, *second = NULL;
    s64 error = open_socket(family, type, protocol, &first);

    if (!error)
        error = family == AF_UNIX ? open_socket(family, type, protocol, &second) : -EOPNOTSUPP;
    if (error) {
        file_release(first);
        return error;
    }

    struct socket *a = socket_of(first), *b = socket_of(second);
    a->peer_credentials = b->peer_credentials = own_credentials();
    if (socket_has_connections(a)) {
        connection_join(a, b);
    } else {
        datagram_set_peer(a, b);
        datagram_set_peer(b, a);
    }
    return file_add_pair(first, second, type & O_CLOEXEC, to);
}

SYSCALL(bind, int descriptor, u64 from, int size)
{
    struct socket *socket;
    struct address address;
    s64 error = socket_hold(descriptor, &socket);

    if (error)
        return error;
    return socket_release(socket, address_from_user(socket, from, size, &address)
                                      ?: socket->family->bind(socket, &address));
}

SYSCALL(listen, int descriptor, u32 backlog)
{
    struct socket *socket;

    return socket_hold(descriptor, &socket)
               ?: socket_release(socket, connection_listen(socket, backlog));
}

static s64 connect_to(struct socket *socket, u64 from, int size)
{
    struct address address;
    u16 family;
    bool disconnects =
        size >= (int)sizeof(family) && get_user(&family, from) && family == AF_UNSPEC;

    if (disconnects && socket_is_tcp(socket)) {
        connection_dissolve(socket);
        return 0;
    }
    if (disconnects && !socket_has_connections(socket)) {
        datagram_disconnect(socket);
        return 0;
    }
    return address_from_user(socket, from, size, &address)
               ?: (socket_has_connections(socket) ? connection_start : datagram_connect)(socket,
                                                                                         &address);
}

SYSCALL(connect, int descriptor, u64 from, int size)
{
    struct socket *socket;

    return socket_hold(descriptor, &socket)
               ?: socket_release(socket, connect_to(socket, from, size));
}

/* A server that is out of descriptors keeps the connection for later. */
static s64 check_for_free_descriptor(struct file *any)
{
    s64 descriptor = descriptor_add(file_hold(any), false);

    return descriptor < 0 ? descriptor : descriptor_close((int)descriptor);
}

static s64 accept_from(struct socket *listener, u64 to, u64 size_at, u32 flags)
{
    s64 error = flags & ~FILE_FLAGS ? -EINVAL : connection_await(listener);

    if (!error)
        error = check_for_free_descriptor(listener->file);
    if (error)
        return error;

    struct socket *server = connection_accept(listener);
    error = to ? address_to_user(server, &server->remote, to, size_at) : 0;
    if (error) {
        socket_destroy(server);
        return error;
    }
    return descriptor_add(socket_open(server, flags), flags & O_CLOEXEC);
}

SYSCALL(accept4, int descriptor, u64 to, u64 size_at, u32 flags)
{
    struct socket *socket;

    return socket_hold(descriptor, &socket)
               ?: socket_release(socket, accept_from(socket, to, size_at, flags));
}

SYSCALL(accept, int descriptor, u64 to, u64 size_at)
{
    return sys_accept4(descriptor, to, size_at, 0);
}

SYSCALL(shutdown, int descriptor, u32 how)
{
    struct socket *socket;
    s64 error = socket_hold(descriptor, &socket);

    if (error)
        return error;
    return socket_release(socket, how > SHUT_RDWR
                                      ? -EINVAL
                                      : connection_shut(socket, how != SHUT_WR, how != SHUT_RD));
}

SYSCALL(getsockname, int descriptor, u64 to, u64 size_at)
{
    struct socket *socket;

    return socket_hold(descriptor, &socket)
               ?: socket_release(socket, address_to_user(socket, &socket->local, to, size_at));
}

SYSCALL(getpeername, int descriptor, u64 to, u64 size_at)
{
    struct socket *socket;
    s64 error = socket_hold(descriptor, &socket);

    if (error)
        return error;

    /* A Unix peer may have taken its name since it connected. */
    bool is_live = socket->peer && socket_is_unix(socket);
    const struct address *address = is_live ? &socket->peer->local : &socket->remote;
    return socket_release(socket, socket->state == SOCKET_CONNECTED
                                      ? address_to_user(socket, address, to, size_at)
                                      : -ENOTCONN);
}
