#include "core/linux/net/datagram.h"

#define LARGEST_UDP_V4 65507
#define LARGEST_UDP_V6 65527
#define UNIX_OVERHEAD  32 /* of the send buffer, which no message can use */

static size_t send_buffer_of(const struct socket *socket)
{
    return (size_t)socket->options.values[OPTION_SEND_BUFFER];
}

static bool has_room(const struct socket *sender, const struct socket *receiver)
{
    return receiver->inbox.load < send_buffer_of(sender);
}

u32 datagram_poll(const struct socket *socket)
{
    return (socket->inbox.letters.first ? POLLIN : 0) |
           (!socket->peer || has_room(socket, socket->peer) ? POLLOUT : 0);
}

void datagram_set_peer(struct socket *socket, struct socket *peer)
{
    list_remove(&socket->in_other);
    socket->peer = peer;
    socket->state = peer ? SOCKET_CONNECTED : SOCKET_IDLE;
    if (peer)
        list_append(&peer->callers, &socket->in_other);
}

static bool takes_from(const struct socket *receiver, const struct socket *sender)
{
    return receiver->state != SOCKET_CONNECTED || receiver->peer == sender;
}

s64 datagram_connect(struct socket *socket, const struct address *address)
{
    struct route route = {.to = *address};
    s64 error = socket->family->find(socket, &route);

    if (error)
        return error;
    if (socket_is_unix(socket)) {
        if (!takes_from(route.receiver, socket))
            return -EPERM;
        datagram_set_peer(socket, route.receiver);
        readiness_signal(&socket->readiness, POLLOUT);
    }
    socket->state = SOCKET_CONNECTED;
    socket->local = route.from;
    socket->remote = route.to;
    return 0;
}

void datagram_disconnect(struct socket *socket)
{
    datagram_set_peer(socket, NULL);
    if (socket_is_inet(socket))
        inet_forget_route(socket);
}

/* Its callers stay connected, and learn of it when they next send. */
void datagram_close(struct socket *socket)
{
    list_for_each(struct socket, caller, &socket->callers, in_other) {
        list_remove(&caller->in_other);
        caller->peer = NULL;
        readiness_signal(&caller->readiness, POLLOUT);
    }
}

static s64 deliver(struct socket *receiver, struct transfer *from, struct envelope *envelope)
{
    size_t size = from->left;
    s64 error = inbox_add(&receiver->inbox, from, size, envelope);

    readiness_signal(&receiver->readiness, POLLIN);
    return error ? error : (s64)size;
}

/* UDP never waits: what finds no taker or no room is lost. */
static s64 send_udp(struct socket *socket, struct transfer *from, struct envelope *envelope)
{
    const int *options = socket->options.values;
    struct route route;

    if (!envelope->is_addressed && socket->state != SOCKET_CONNECTED)
        return -EDESTADDRREQ;
    route.to = envelope->is_addressed ? envelope->address : socket->remote;

    s64 error = route.to.port ? socket->family->find(socket, &route) : -EINVAL;
    if (error)
        return error;

    bool is_v4 = ip_is_v4(route.to.ip);
    if (from->left > (is_v4 ? LARGEST_UDP_V4 : LARGEST_UDP_V6))
        return -EMSGSIZE;
    if (socket->error || socket->write_shut)
        return socket_take_error(socket) ?: -EPIPE;

    struct socket *receiver = route.receiver;
    if (!receiver &&
        (!envelope->is_addressed || options[is_v4 ? OPTION_V4_ERRORS : OPTION_V6_ERRORS])) {
        socket->error = ECONNREFUSED;
        readiness_signal(&socket->readiness, POLLERR);
    }
    if (!receiver ||
        receiver->inbox.load >= (size_t)receiver->options.values[OPTION_RECEIVE_BUFFER])
        return (s64)from->left;

    if (envelope->has_local_ip)
        route.from.ip = envelope->local_ip;
    if (envelope->hop_limit == FROM_OPTIONS)
        envelope->hop_limit = (s16)options[is_v4 ? OPTION_V4_HOPS : OPTION_V6_HOPS];
    if (envelope->traffic_class == FROM_OPTIONS)
        envelope->traffic_class = (s16)options[is_v4 ? OPTION_V4_CLASS : OPTION_V6_CLASS];
    envelope->is_addressed = envelope->has_local_ip = true;
    envelope->address = route.from;
    envelope->local_ip = route.to.ip;
    return deliver(receiver, from, envelope);
}

static s64 find_unix_receiver(struct socket *socket, const struct envelope *envelope,
                              struct route *route)
{
    route->receiver = socket->peer;
    if (envelope->is_addressed && socket->type == SOCK_DGRAM) {
        route->to = envelope->address;

        s64 error = socket->family->find(socket, route);
        if (error)
            return error;
    } else if (socket->state != SOCKET_CONNECTED) {
        return -ENOTCONN;
    }
    if (socket->write_shut)
        return socket_take_error(socket) ?: -EPIPE;
    if (!route->receiver) {
        socket->state = SOCKET_IDLE;
        return -ECONNREFUSED;
    }
    if (!takes_from(route->receiver, socket))
        return -EPERM;
    return route->receiver->read_shut ? -EPIPE : 0;
}

static s64 send_unix(struct socket *socket, struct transfer *from, struct envelope *envelope)
{
    struct patience patience = {.never_wait = from->never_wait};
    struct route route;

    if (from->left > send_buffer_of(socket) - UNIX_OVERHEAD)
        return -EMSGSIZE;

    /* The receiver is found anew after each sleep, as it may have been closed. */
    s64 error = find_unix_receiver(socket, envelope, &route);
    while (!error && !has_room(socket, route.receiver)) {
        struct readiness *room =
            route.receiver == socket->peer ? &socket->readiness : &route.receiver->room;

        error = socket_wait(socket, room, POLLOUT, &patience)
                    ?: find_unix_receiver(socket, envelope, &route);
    }
    if (error)
        return error;
    if (!envelope->credentials.pid)
        envelope->credentials = own_credentials();
    envelope->is_addressed = socket->local.length;
    envelope->address = socket->local;
    return deliver(route.receiver, from, envelope);
}

s64 datagram_send(struct socket *socket, struct transfer *from, struct envelope *envelope)
{
    return (socket_is_unix(socket) ? send_unix : send_udp)(socket, from, envelope);
}

static void drop_first(struct socket *socket)
{
    size_t load = socket->inbox.load;

    inbox_drop(&socket->inbox, inbox_first(&socket->inbox)->size);
    readiness_signal(&socket->room, POLLOUT);
    if (socket->type == SOCK_SEQPACKET && socket->peer)
        readiness_signal(&socket->peer->readiness, POLLOUT);
    list_for_each(struct socket, caller, &socket->callers, in_other) {
        if (load >= send_buffer_of(caller) || caller == socket->peer)
            readiness_signal(&caller->readiness, POLLOUT);
    }
}

s64 datagram_receive(struct socket *socket, struct transfer *to, struct envelope *envelope,
                     u32 flags)
{
    struct patience patience = {.never_wait = to->never_wait};

    if (socket->type == SOCK_SEQPACKET && socket->state != SOCKET_CONNECTED)
        return -ENOTCONN;
    while (!socket->error && !socket->inbox.letters.first) {
        if (socket->read_shut)
            return 0;

        s64 error = socket_wait(socket, &socket->readiness, POLLIN, &patience);
        if (error)
            return error;
    }
    if (socket->error)
        return socket_take_error(socket);

    const struct letter *letter = inbox_first(&socket->inbox);
    size_t whole = letter->size, size = MIN(whole, to->left);
    bool copied = queue_copy(&socket->inbox.bytes, 0, to, size);

    *envelope = letter->envelope;
    envelope->is_cut = size < whole;
    rights_hold(envelope->rights);
    if (!to->peeks)
        drop_first(socket);
    if (!copied)
        return -EFAULT;
    return (s64)(flags & MSG_TRUNC ? whole : size);
}
