/*
 * Sockets inside the machine. There are no packets: a sender puts its bytes straight into the
 * receiver's inbox. Results are counts or 0, or minus an errno. It all needs the kernel lock.
 */
#pragma once

#include "core/linux/fs/file.h"
#include "core/linux/net/inbox.h"
#include "core/linux/net/options.h"

enum socket_state {
    SOCKET_IDLE,
    SOCKET_LISTENING,
    SOCKET_CONNECTING, /* TCP, while the listener's backlog is full */
    SOCKET_CONNECTED,
    SOCKET_FINISHED, /* TCP, after a reset or once both sides have shut down */
};

struct socket {
    struct readiness readiness;
    struct file *file; /* NULL until it is accepted */
    const struct family *family;
    u8 type;
    enum socket_state state;
    bool read_shut, write_shut;
    bool owes_result;    /* of a connect() that returned before it was known */
    int error;           /* for the next call, or SO_ERROR */
    struct socket *peer; /* NULL once that has been closed, and always for UDP */
    struct inbox inbox;
    struct socket_options options;

    struct address local, remote;
    struct list_link in_names;
    struct ip asked_ip; /* by bind() */
    bool asked_port;
    u64 node_id;                   /* of a Unix socket's path */
    struct ucred peer_credentials; /* a listener keeps its own here, for its clients */

    struct list accepted; /* a listener's new sockets, until accept() takes them */
    u32 accepted_count, backlog;
    struct list callers; /* connecting to this listener, or connected to this datagram socket */
    struct list_link in_other; /* in one of those two lists of another socket */
    struct readiness room;     /* for those who found the backlog or the inbox full */

    struct list_link in_flight; /* see rights.c */
    u32 outside_references;
};

static inline bool socket_is_unix(const struct socket *socket)
{
    return socket->family == &unix_family;
}

static inline bool socket_is_inet(const struct socket *socket)
{
    return socket->family == &ipv4_family || socket->family == &ipv6_family;
}

static inline bool socket_is_tcp(const struct socket *socket)
{
    return socket->type == SOCK_STREAM && !socket_is_unix(socket);
}

static inline bool socket_has_connections(const struct socket *socket)
{
    return socket->type == SOCK_STREAM || socket->type == SOCK_SEQPACKET;
}

/* NULL if there is no memory. If it cannot be opened, the socket is destroyed. */
struct socket *socket_create(const struct family *family, u8 type);
struct file *socket_open(struct socket *socket, u32 flags);
void socket_destroy(struct socket *socket);

/* NULL for any other file. */
struct socket *socket_of(const struct file *file);

/* The socket of a descriptor, which lasts until socket_release(). That passes `result` on. */
s64 socket_hold(int descriptor, struct socket **socket);
s64 socket_release(struct socket *socket, s64 result);

/* Minus the pending error, which is then gone; or 0. */
s64 socket_take_error(struct socket *socket);

/* How long a call may sleep. It starts zeroed but for `never_wait`. */
struct patience {
    bool never_wait;
    u64 deadline;
};

/* Sleeps on `readiness` as far as the socket's flags and timeouts allow; else -EAGAIN. */
s64 socket_wait(struct socket *socket, struct readiness *readiness, u32 events,
                struct patience *patience);

/* `flags` are MSG_ flags. The envelope's address counts for sending only if `is_addressed`. */
s64 socket_send(struct socket *socket, struct transfer *from, struct envelope *envelope, u32 flags);
s64 socket_receive(struct socket *socket, struct transfer *to, struct envelope *envelope,
                   u32 flags);

/* The calling process's. */
struct ucred own_credentials(void);
