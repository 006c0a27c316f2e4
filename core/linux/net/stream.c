#include "core/linux/net/stream.h"

#include "core/linux/net/connection.h"
#include "core/linux/signal/signal.h"
#include "lib/string.h"

#define LEAST_PIECE (2 * KIB) /* a shorter write is never split */

/* How much may wait in the peer's inbox. */
static size_t capacity_of(const struct socket *sender)
{
    int beyond = socket_is_unix(sender) ? 0 : sender->peer->options.values[OPTION_RECEIVE_BUFFER];

    return (size_t)sender->options.values[OPTION_SEND_BUFFER] + (size_t)beyond;
}

/* Like Linux, we call for more only when a good part is free. */
static bool has_much_room(const struct socket *sender)
{
    size_t load = sender->peer->inbox.load;

    return (socket_is_unix(sender) ? 4 * load : load + load / 2) <= capacity_of(sender);
}

static size_t low_water_of(const struct socket *socket)
{
    return (size_t)socket->options.values[OPTION_LOW_WATER];
}

u32 stream_poll(const struct socket *socket)
{
    bool is_writable = !socket->peer || socket->write_shut || has_much_room(socket);

    if (socket->state == SOCKET_CONNECTING)
        return 0;
    return (socket->inbox.bytes.size >= low_water_of(socket) ? POLLIN : 0) |
           (is_writable ? POLLOUT : 0);
}

static bool same_sender(const struct envelope *a, const struct envelope *b)
{
    return a->credentials.pid == b->credentials.pid && a->credentials.uid == b->credentials.uid &&
           a->credentials.gid == b->credentials.gid;
}

static s64 deliver(struct socket *peer, struct transfer *from, size_t size,
                   const struct envelope *envelope)
{
    const struct letter *last = list_owner(peer->inbox.letters.last, offsetof(struct letter, link));
    bool continues = last && !last->envelope.rights && !envelope->rights &&
                     same_sender(&last->envelope, envelope);
    s64 error = continues ? inbox_extend(&peer->inbox, from, size)
                          : inbox_add(&peer->inbox, from, size, envelope);

    readiness_signal(&peer->readiness, POLLIN);
    return error;
}

static s64 check_sending(struct socket *socket)
{
    if (socket_is_unix(socket) && socket->state != SOCKET_CONNECTED)
        return -ENOTCONN;
    if (socket->error && !socket_is_unix(socket))
        return socket_take_error(socket);
    if (socket->write_shut || socket->state == SOCKET_IDLE || socket->state == SOCKET_LISTENING)
        return -EPIPE;
    return 0;
}

s64 stream_send(struct socket *socket, struct transfer *from, struct envelope *envelope, u32 flags)
{
    struct patience patience = {.never_wait = from->never_wait};
    struct rights *rights = envelope->rights;
    size_t done = 0;

    if (envelope->is_addressed && socket_is_unix(socket))
        return socket->state == SOCKET_CONNECTED ? -EISCONN : -EOPNOTSUPP;
    if (!envelope->credentials.pid && socket_is_unix(socket))
        envelope->credentials = own_credentials();

    s64 error = check_sending(socket);
    while (!error && from->left) {
        struct socket *peer = socket->peer;

        if (!peer && socket->state == SOCKET_CONNECTED) {
            /* TCP learns that its peer has gone only from the answer to these bytes. */
            connection_reset(socket);
            done += from->left;
            break;
        }
        if (!peer || peer->inbox.load >= capacity_of(socket)) {
            error = socket_wait(socket, &socket->readiness, POLLOUT, &patience);
            if (!error)
                error = done && socket->write_shut ? -EPIPE : check_sending(socket);
            continue;
        }

        size_t room = MAX(capacity_of(socket) - peer->inbox.load, LEAST_PIECE);
        size_t part = MIN(from->left, room);

        error = deliver(peer, from, part, envelope);
        done += error ? 0 : part;
        envelope->rights = NULL;
    }
    envelope->rights = rights;
    if (!done && error == -EPIPE && !(flags & MSG_NOSIGNAL))
        signal_raise(SIGPIPE);
    return count_or_error(done, error);
}

struct reading {
    struct transfer *to;
    struct envelope *envelope;
    size_t done;
    bool discards;
    bool has_ended; /* at descriptors, or at another sender */
};

static s64 take_letters(struct socket *socket, struct reading *reading)
{
    struct transfer *to = reading->to;
    struct envelope *envelope = reading->envelope;

    list_for_each(struct letter, letter, &socket->inbox.letters, link) {
        size_t part = MIN(to->left, letter->size);

        reading->has_ended = reading->done && socket->options.values[OPTION_PASS_CREDENTIALS] &&
                             !same_sender(envelope, &letter->envelope);
        if (reading->has_ended)
            break;
        if (reading->discards)
            to->left -= part;
        else if (!queue_copy(&socket->inbox.bytes, to->peeks ? reading->done : 0, to, part))
            return -EFAULT;
        reading->done += part;
        envelope->credentials = letter->envelope.credentials;
        envelope->rights = rights_hold(letter->envelope.rights);
        if (!to->peeks)
            inbox_drop(&socket->inbox, part);
        reading->has_ended = envelope->rights || !to->left;
        if (reading->has_ended)
            break;
    }
    return 0;
}

/* A Unix sender hears of every letter that is taken, a TCP sender only of the end of a shortage. */
static s64 take_and_tell_sender(struct socket *socket, struct reading *reading)
{
    bool was_short = socket->peer && !has_much_room(socket->peer);
    s64 error = take_letters(socket, reading);
    bool is_news = was_short || (socket_is_unix(socket) && !socket->inbox.letters.first);

    if (is_news && socket->peer && has_much_room(socket->peer))
        readiness_signal(&socket->peer->readiness, POLLOUT);
    return error;
}

s64 stream_receive(struct socket *socket, struct transfer *to, struct envelope *envelope, u32 flags)
{
    struct reading reading = {to, envelope, .discards = flags & MSG_TRUNC && socket_is_tcp(socket)};
    struct patience patience = {.never_wait = to->never_wait};
    size_t least = flags & MSG_WAITALL ? to->left : MIN(to->left, low_water_of(socket));
    s64 error = 0;

    if (socket->state == SOCKET_LISTENING || (socket->state == SOCKET_IDLE && !socket->read_shut))
        return socket_is_unix(socket) ? -EINVAL : -ENOTCONN;
    least = MAX(least, 1);
    for (;;) {
        bool is_last_look = error || socket->read_shut || socket->error;
        size_t ready = socket->inbox.bytes.size;

        if (ready && (!to->peeks || ready >= least || is_last_look))
            error = take_and_tell_sender(socket, &reading) ?: error;
        if (error || is_last_look || reading.has_ended || reading.done >= least)
            break;
        error = socket_wait(socket, &socket->readiness, POLLIN, &patience);
    }
    if (socket_is_unix(socket) && socket->remote.length) {
        envelope->is_addressed = true;
        envelope->address = socket->remote;
    }
    /* EPIPE is for the next write: the stream had ended in good order before that reset. */
    if (!reading.done && !error && socket->error != EPIPE)
        return socket_take_error(socket);
    return count_or_error(reading.done, error);
}
