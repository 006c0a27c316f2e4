#include "core/linux/net/connection.h"

#define MAX_BACKLOG 4096

static void shut(struct socket *socket, bool reading, bool writing)
{
    socket->read_shut |= reading;
    socket->write_shut |= writing;
    readiness_signal(&socket->readiness, POLL_EVERYTHING);
}

void connection_join(struct socket *a, struct socket *b)
{
    a->peer = b;
    b->peer = a;
    a->state = b->state = SOCKET_CONNECTED;
}

static bool is_full(const struct socket *listener)
{
    return listener->accepted_count > listener->backlog;
}

/* The client's addresses are set. False if there is no memory. */
static bool admit(struct socket *listener, struct socket *client)
{
    struct socket *server = socket_create(listener->family, listener->type);

    if (!server)
        return false;
    server->options = listener->options;
    server->local = client->remote;
    server->remote = client->local;
    if (socket_is_unix(client)) {
        server->peer_credentials = own_credentials();
        client->peer_credentials = listener->peer_credentials;
    }
    connection_join(client, server);
    list_append(&listener->accepted, &server->in_other);
    listener->accepted_count++;
    readiness_signal(&client->readiness, POLLOUT);
    readiness_signal(&listener->readiness, POLLIN);
    return true;
}

static void refuse(struct socket *client)
{
    list_remove(&client->in_other);
    client->state = SOCKET_IDLE;
    client->error = ECONNREFUSED;
    shut(client, true, true);
}

static void admit_callers(struct socket *listener)
{
    while (listener->callers.first && !is_full(listener)) {
        struct socket *client = list_first(&listener->callers, struct socket, in_other);

        list_remove(&client->in_other);
        if (!admit(listener, client))
            refuse(client);
    }
    readiness_signal(&listener->room, POLLOUT);
}

s64 connection_listen(struct socket *socket, u32 backlog)
{
    if (!socket_has_connections(socket))
        return -EOPNOTSUPP;
    if (socket->owes_result || (socket->state != SOCKET_IDLE && socket->state != SOCKET_LISTENING))
        return -EINVAL;

    s64 error = socket->family->prepare_to_listen(socket);
    if (error)
        return error;
    socket->state = SOCKET_LISTENING;
    socket->backlog = MIN(backlog, MAX_BACKLOG);
    admit_callers(socket);
    return 0;
}

s64 connection_await(struct socket *listener)
{
    struct patience patience = {0};
    s64 error = socket_has_connections(listener) ? 0 : -EOPNOTSUPP;

    while (!error && !listener->accepted.first) {
        if (listener->state != SOCKET_LISTENING || listener->read_shut)
            return -EINVAL;
        error = socket_wait(listener, &listener->readiness, POLLIN | POLL_EXCLUSIVE, &patience);
    }
    return error;
}

struct socket *connection_accept(struct socket *listener)
{
    struct socket *server = list_first(&listener->accepted, struct socket, in_other);

    list_remove(&server->in_other);
    listener->accepted_count--;
    admit_callers(listener);
    return server;
}

static s64 connect_unix(struct socket *socket, const struct address *address)
{
    struct patience patience = {0};

    for (;;) {
        struct route route = {.to = *address};
        s64 error = socket->family->find(socket, &route);
        struct socket *listener = route.receiver;

        if (error)
            return error;
        if (listener->state != SOCKET_LISTENING || listener->read_shut)
            return -ECONNREFUSED;
        if (socket->state != SOCKET_IDLE)
            return socket->state == SOCKET_CONNECTED ? -EISCONN : -EINVAL;
        if (!is_full(listener)) {
            socket->remote = route.to;
            return admit(listener, socket) ? 0 : -ENOMEM;
        }
        error = socket_wait(socket, &listener->room, POLLOUT, &patience);
        if (error)
            return error;
    }
}

static s64 call_listener(struct socket *socket, const struct address *address)
{
    struct route route = {.to = *address};
    s64 error = socket->family->find(socket, &route);

    if (error)
        return error;
    socket->local = route.from;
    socket->remote = route.to;
    socket->state = SOCKET_CONNECTING;
    socket->read_shut = socket->write_shut = false;
    socket->owes_result = true;
    if (route.receiver) {
        list_append(&route.receiver->callers, &socket->in_other);
        admit_callers(route.receiver);
    } else {
        refuse(socket);
    }
    return 0;
}

/* As over a network, a call that may not block never knows the result at once. */
static s64 connect_tcp(struct socket *socket, const struct address *address)
{
    struct patience patience = {0};
    bool is_new = !socket->owes_result;

    if (is_new && socket->state != SOCKET_IDLE)
        return -EISCONN;

    s64 error = is_new ? call_listener(socket, address) : 0;
    if (!error && is_new && socket->file->flags & O_NONBLOCK)
        return -EINPROGRESS;
    while (!error && socket->state == SOCKET_CONNECTING)
        error = socket_wait(socket, &socket->readiness, POLLOUT, &patience);
    if (error == -EAGAIN)
        return is_new ? -EINPROGRESS : -EALREADY;
    if (error)
        return error;

    socket->owes_result = false;
    if (socket->state == SOCKET_CONNECTED)
        return 0;
    error = socket_take_error(socket) ?: -ECONNABORTED;
    connection_dissolve(socket);
    return error;
}

s64 connection_start(struct socket *socket, const struct address *address)
{
    return (socket_is_unix(socket) ? connect_unix : connect_tcp)(socket, address);
}

void connection_reset(struct socket *socket)
{
    if (socket->state != SOCKET_FINISHED)
        socket->error = socket->read_shut ? EPIPE : ECONNRESET;
    socket->state = SOCKET_FINISHED;
    shut(socket, true, true);
}

/* The TCP peer of this socket will send no more. */
static void hear_end(struct socket *socket)
{
    if (socket->write_shut)
        socket->state = SOCKET_FINISHED;
    shut(socket, true, false);
}

static void leave_peer(struct socket *socket, bool is_abrupt)
{
    struct socket *peer = socket->peer;

    if (!peer)
        return;
    socket->peer = peer->peer = NULL;
    if (socket_is_unix(socket)) {
        peer->error = is_abrupt ? ECONNRESET : 0;
        shut(peer, true, true);
    } else if (is_abrupt) {
        connection_reset(peer);
    } else {
        hear_end(peer);
    }
}

static void stop_listening(struct socket *listener)
{
    while (listener->callers.first)
        refuse(list_first(&listener->callers, struct socket, in_other));
    while (listener->accepted.first)
        socket_destroy(connection_accept(listener));
}

void connection_dissolve(struct socket *socket)
{
    list_remove(&socket->in_other);
    leave_peer(socket, true);
    stop_listening(socket);
    inbox_clear(&socket->inbox);
    inet_forget_route(socket);
    socket->state = SOCKET_IDLE;
    socket->read_shut = socket->write_shut = socket->owes_result = false;
    readiness_signal(&socket->readiness, POLL_EVERYTHING);
}

void connection_close(struct socket *socket)
{
    const struct linger *linger = &socket->options.linger;
    bool aborts = socket_is_tcp(socket) && linger->is_on && !linger->seconds;

    leave_peer(socket, aborts || socket->inbox.letters.first || !socket->file);
    stop_listening(socket);
}

static s64 shut_tcp(struct socket *socket, bool reading, bool writing)
{
    if (socket->state == SOCKET_IDLE || socket->state == SOCKET_FINISHED)
        return -ENOTCONN;
    if (socket->state != SOCKET_CONNECTED) {
        if (reading || socket->state == SOCKET_CONNECTING)
            connection_dissolve(socket);
        return 0;
    }
    socket->owes_result = false;
    if (writing && (!socket->peer || socket->peer->write_shut))
        socket->state = SOCKET_FINISHED;
    if (writing && socket->peer)
        hear_end(socket->peer);
    shut(socket, reading, writing);
    return 0;
}

s64 connection_shut(struct socket *socket, bool reading, bool writing)
{
    if (socket_is_tcp(socket))
        return shut_tcp(socket, reading, writing);
    shut(socket, reading, writing);
    readiness_signal(&socket->room, POLLOUT);
    list_for_each(struct socket, caller, &socket->callers, in_other)
        readiness_signal(&caller->readiness, POLLOUT);
    if (socket->peer && socket_has_connections(socket))
        shut(socket->peer, writing, reading);
    return socket_is_unix(socket) || socket->state == SOCKET_CONNECTED ? 0 : -ENOTCONN;
}
