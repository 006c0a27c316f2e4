/* IPv4 and IPv6, which share their ports. The machine has only the loopback addresses. */

#include "core/link/notes.h"
#include "core/linux/net/socket.h"
#include "core/memory/pages.h"
#include "lib/format.h"
#include "lib/string.h"

#define BUCKET_COUNT         1024
#define FIRST_AUTOMATIC_PORT 32768
#define AUTOMATIC_PORT_COUNT 28232
#define OLD_IPV6_SIZE        offsetof(struct sockaddr_in6, sin6_scope_id)
#define MOST_NAMED           8 /* unreachable addresses in the summary */

/* Sockets that accept() made are not in here: they need no finding, and would be in the way. */
static struct list ports[BUCKET_COUNT] JOB_STATE;

struct ip ip_of_v4(struct in_addr raw)
{
    return (struct ip){0, IPV4_PREFIX | __builtin_bswap32(raw.s_addr)};
}

struct ip ip_of_v6(const struct in6_addr *raw)
{
    u64 halves[2];

    memcpy(halves, raw, sizeof(halves));
    return (struct ip){__builtin_bswap64(halves[0]), __builtin_bswap64(halves[1])};
}

struct in_addr ip_to_v4(struct ip ip)
{
    return (struct in_addr){__builtin_bswap32((u32)ip.low)};
}

struct in6_addr ip_to_v6(struct ip ip)
{
    u64 halves[2] = {__builtin_bswap64(ip.high), __builtin_bswap64(ip.low)};
    struct in6_addr raw;

    memcpy(&raw, halves, sizeof(raw));
    return raw;
}

static bool ip_equal(struct ip a, struct ip b)
{
    return a.high == b.high && a.low == b.low;
}

bool ip_is_wildcard(struct ip ip)
{
    return !ip.high && (!ip.low || ip.low == IPV4_PREFIX);
}

bool ip_is_loopback(struct ip ip)
{
    return ip_is_v4(ip) ? bit_field(ip.low, 31, 24) == IN_LOOPBACKNET : ip_equal(ip, IPV6_LOOPBACK);
}

static s64 parse_v4(const struct socket *socket, const struct raw_address *raw,
                    struct address *address)
{
    (void)socket;
    if (raw->size < sizeof(raw->in))
        return -EINVAL;
    address->ip = ip_of_v4(raw->in.sin_addr);
    address->port = __builtin_bswap16(raw->in.sin_port);
    return raw->family == AF_INET ? 0 : -EAFNOSUPPORT;
}

static s64 parse_v6(const struct socket *socket, const struct raw_address *raw,
                    struct address *address)
{
    if (raw->family == AF_INET && socket->type == SOCK_DGRAM)
        return parse_v4(socket, raw, address);
    if (raw->size < OLD_IPV6_SIZE)
        return -EINVAL;
    address->ip = ip_of_v6(&raw->in6.sin6_addr);
    address->port = __builtin_bswap16(raw->in6.sin6_port);
    return raw->family == AF_INET6 ? 0 : -EAFNOSUPPORT;
}

static void format_v4(const struct address *address, struct raw_address *raw)
{
    raw->in.sin_addr = ip_to_v4(address->ip);
    raw->in.sin_port = __builtin_bswap16(address->port);
    raw->size = sizeof(raw->in);
}

static void format_v6(const struct address *address, struct raw_address *raw)
{
    raw->in6.sin6_addr = ip_to_v6(address->ip);
    raw->in6.sin6_port = __builtin_bswap16(address->port);
    raw->size = sizeof(raw->in6);
}

static struct list *bucket_of(u16 port)
{
    return &ports[port % BUCKET_COUNT];
}

/* Whether the socket, if it were bound to `own`, would get what is sent to `ip`. */
static bool covers(const struct socket *socket, struct ip own, struct ip ip)
{
    if (!ip_is_wildcard(own))
        return ip_equal(own, ip);
    if (ip_is_v4(own))
        return ip_is_v4(ip);
    return !ip_is_v4(ip) || !socket->options.values[OPTION_V6_ONLY];
}

static bool both_set(const struct socket *a, const struct socket *b, enum option option)
{
    return a->options.values[option] && b->options.values[option];
}

static bool is_taken(const struct socket *socket, struct ip ip, u16 port, bool may_share)
{
    list_for_each(struct socket, other, bucket_of(port), in_names) {
        if (other == socket || other->local.port != port || other->type != socket->type ||
            !(covers(socket, ip, other->local.ip) || covers(other, other->local.ip, ip)))
            continue;

        bool agree =
            both_set(socket, other, OPTION_REUSE_PORT) ||
            (both_set(socket, other, OPTION_REUSE_ADDRESS) && other->state != SOCKET_LISTENING);
        if (!may_share || !agree)
            return true;
    }
    return false;
}

static void take_port(struct socket *socket, u16 port)
{
    socket->local.port = port;
    list_append(bucket_of(port), &socket->in_names);
}

static bool take_any_port(struct socket *socket, struct ip ip)
{
    static u32 turn JOB_STATE;

    for (size_t i = 0; i < AUTOMATIC_PORT_COUNT; i++) {
        u16 port = (u16)(FIRST_AUTOMATIC_PORT + turn++ % AUTOMATIC_PORT_COUNT);

        if (!is_taken(socket, ip, port, false)) {
            take_port(socket, port);
            return true;
        }
    }
    return false;
}

static bool refuses_v4(const struct socket *socket, struct ip ip)
{
    return ip_is_v4(ip) && socket->options.values[OPTION_V6_ONLY];
}

static s64 bind_port(struct socket *socket, const struct address *address)
{
    if (!ip_is_wildcard(address->ip) && !ip_is_loopback(address->ip))
        return -EADDRNOTAVAIL;
    if (socket->local.port || refuses_v4(socket, address->ip))
        return -EINVAL;
    if (address->port ? is_taken(socket, address->ip, address->port, true)
                      : !take_any_port(socket, address->ip))
        return -EADDRINUSE;
    if (address->port)
        take_port(socket, address->port);
    socket->local.ip = socket->asked_ip = address->ip;
    socket->asked_port = address->port;
    return 0;
}

void inet_forget_route(struct socket *socket)
{
    socket->local.ip = socket->asked_ip;
    if (!socket->asked_port) {
        list_remove(&socket->in_names);
        socket->local.port = 0;
    }
}

static s64 prepare_to_listen(struct socket *socket)
{
    if (!socket->local.port)
        return take_any_port(socket, socket->local.ip) ? 0 : -EADDRINUSE;
    return is_taken(socket, socket->local.ip, socket->local.port, true) ? -EADDRINUSE : 0;
}

/* How well a socket suits the route; 0 if not at all. */
static unsigned fitness(const struct socket *socket, u8 type, const struct route *route)
{
    bool is_connected = socket->state == SOCKET_CONNECTED;

    if (socket->local.port != route->to.port || socket->type != type ||
        !covers(socket, socket->local.ip, route->to.ip))
        return 0;
    if (type == SOCK_STREAM && socket->state != SOCKET_LISTENING)
        return 0;
    if (is_connected &&
        (socket->remote.port != route->from.port || !ip_equal(socket->remote.ip, route->from.ip)))
        return 0;
    return 1u + (socket->family == &ipv4_family) + 2u * !ip_is_wildcard(socket->local.ip) +
           4u * is_connected;
}

/* Among equals, the latest; but those that share a port on purpose share its senders. */
static struct socket *choose_receiver(u8 type, const struct route *route)
{
    struct socket *chosen = NULL;
    unsigned best = 1, equals = 0;

    list_for_each(struct socket, socket, bucket_of(route->to.port), in_names) {
        unsigned score = fitness(socket, type, route);

        if (score < best)
            continue;
        equals = score == best && socket->options.values[OPTION_REUSE_PORT] ? equals + 1 : 1;
        best = score;
        /* The n-th takes over one sender in n, which leaves all with an equal share. */
        if (((route->from.port + ((u64)equals << 16)) * 0x9e3779b97f4a7c15 >> 32) % equals == 0)
            chosen = socket;
    }
    return chosen;
}

static void describe(struct ip ip, char *text, size_t size)
{
    const u8 *byte = (const u8 *)&ip.low;
    size_t length = 0;

    if (ip_is_v4(ip)) {
        format_text(text, size, "%u.%u.%u.%u", byte[3], byte[2], byte[1], byte[0]);
        return;
    }
    for (unsigned group = 0; group < 8; group++) {
        u16 value = (u16)((group < 4 ? ip.high : ip.low) >> (48 - group % 4 * 16));

        length += format_text(text + length, size - length, "%s%x%s", group ? ":" : "[", value,
                              group == 7 ? "]" : "");
    }
}

static s64 name_unreachable(const struct address *address)
{
    static struct ip named[MOST_NAMED] JOB_STATE;
    static size_t count JOB_STATE;
    char text[48];

    for (size_t i = 0; i < count; i++) {
        if (count == MOST_NAMED || ip_equal(named[i], address->ip))
            return -ENETUNREACH;
    }
    named[count++] = address->ip;
    describe(address->ip, text, sizeof(text));
    run_warn("the program tried to reach %s:%u and got ENETUNREACH: the machine has only loopback, "
             "so start the server in the same job",
             text, address->port);
    return -ENETUNREACH;
}

static s64 find_port(struct socket *socket, struct route *route)
{
    struct ip loopback = ip_is_v4(route->to.ip) ? IPV4_LOOPBACK : IPV6_LOOPBACK;
    struct ip own = socket->local.ip;

    if (ip_is_wildcard(route->to.ip))
        route->to.ip = loopback;
    if (!ip_is_loopback(route->to.ip))
        return name_unreachable(&route->to);
    if (ip_is_wildcard(own) ? !covers(socket, own, loopback) : ip_is_v4(own) != ip_is_v4(loopback))
        return -ENETUNREACH;
    if (!socket->local.port && !take_any_port(socket, own))
        return -EADDRNOTAVAIL;
    route->from.ip = ip_is_wildcard(own) ? loopback : own;
    route->from.port = socket->local.port;
    route->receiver = choose_receiver(socket->type, route);
    return 0;
}

const struct family ipv4_family = {
    AF_INET, parse_v4, format_v4, bind_port, prepare_to_listen, find_port,
};

const struct family ipv6_family = {
    AF_INET6, parse_v6, format_v6, bind_port, prepare_to_listen, find_port,
};
