#include "core/linux/net/options.h"

#include <linux/tcp.h>

#include "core/linux/clocks.h"
#include "core/linux/net/socket.h"
#include "core/linux/syscall.h"
#include "core/space/user_copy.h"

/* Linux's usual sizes. TCP's send buffer is what it grows to on loopback. */
#define USUAL_BUFFER         212992
#define TCP_SEND_BUFFER      2626560
#define TCP_RECEIVE_BUFFER   131072
#define LEAST_SEND_BUFFER    4608
#define LEAST_RECEIVE_BUFFER 2304
#define LARGEST_BUFFER       (4 << 20)

#define USUAL_HOPS   64
#define SEGMENT_SIZE 65483
#define MOST_SECONDS 32767
#define SWITCH       0, 0 /* in place of a range */

/* As TCP_INFO numbers them. */
enum {
    TCP_ESTABLISHED = 1,
    TCP_SYN_SENT = 2,
    TCP_FIN_WAIT2 = 5,
    TCP_CLOSE = 7,
    TCP_CLOSE_WAIT = 8,
    TCP_LISTEN = 10,
};

/* An option that is one int. */
struct rule {
    int level, name;
    int least, most;
    int initial;
};

static const struct rule rules[] = {
    [OPTION_SEND_BUFFER] = {SOL_SOCKET, SO_SNDBUF, INT32_MIN, INT32_MAX, USUAL_BUFFER},
    [OPTION_RECEIVE_BUFFER] = {SOL_SOCKET, SO_RCVBUF, INT32_MIN, INT32_MAX, USUAL_BUFFER},
    [OPTION_LOW_WATER] = {SOL_SOCKET, SO_RCVLOWAT, INT32_MIN, INT32_MAX, 1},
    [OPTION_REUSE_ADDRESS] = {SOL_SOCKET, SO_REUSEADDR, SWITCH, 0},
    [OPTION_REUSE_PORT] = {SOL_SOCKET, SO_REUSEPORT, SWITCH, 0},
    [OPTION_PASS_CREDENTIALS] = {SOL_SOCKET, SO_PASSCRED, SWITCH, 0},
    [OPTION_V6_ONLY] = {IPPROTO_IPV6, IPV6_V6ONLY, SWITCH, 0},
    [OPTION_V4_HOPS] = {IPPROTO_IP, IP_TTL, -1, UINT8_MAX, USUAL_HOPS},
    [OPTION_V6_HOPS] = {IPPROTO_IPV6, IPV6_UNICAST_HOPS, -1, UINT8_MAX, USUAL_HOPS},
    [OPTION_V4_CLASS] = {IPPROTO_IP, IP_TOS, -1, UINT8_MAX, 0},
    [OPTION_V6_CLASS] = {IPPROTO_IPV6, IPV6_TCLASS, -1, UINT8_MAX, 0},
    [OPTION_V4_ERRORS] = {IPPROTO_IP, IP_RECVERR, SWITCH, 0},
    [OPTION_V6_ERRORS] = {IPPROTO_IPV6, IPV6_RECVERR, SWITCH, 0},
    [OPTION_TELL_V4_ADDRESS] = {IPPROTO_IP, IP_PKTINFO, SWITCH, 0},
    [OPTION_TELL_V6_ADDRESS] = {IPPROTO_IPV6, IPV6_RECVPKTINFO, SWITCH, 0},
    [OPTION_TELL_V4_HOPS] = {IPPROTO_IP, IP_RECVTTL, SWITCH, 0},
    [OPTION_TELL_V6_HOPS] = {IPPROTO_IPV6, IPV6_RECVHOPLIMIT, SWITCH, 0},
    [OPTION_TELL_V4_CLASS] = {IPPROTO_IP, IP_RECVTOS, SWITCH, 0},
    [OPTION_TELL_V6_CLASS] = {IPPROTO_IPV6, IPV6_RECVTCLASS, SWITCH, 0},
    [OPTION_FIRST_MOOT] = {SOL_SOCKET, SO_KEEPALIVE, SWITCH, 0},
    {SOL_SOCKET, SO_BROADCAST, SWITCH, 0},
    {SOL_SOCKET, SO_DONTROUTE, SWITCH, 0},
    {SOL_SOCKET, SO_OOBINLINE, SWITCH, 0},
    {SOL_SOCKET, SO_PRIORITY, 0, INT32_MAX, 0},
    {IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DONT, IP_PMTUDISC_OMIT, IP_PMTUDISC_WANT},
    {IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, SWITCH, 0},
    {IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_DONT, IPV6_PMTUDISC_OMIT, IPV6_PMTUDISC_WANT},
    {IPPROTO_TCP, TCP_NODELAY, SWITCH, 0},
    {IPPROTO_TCP, TCP_CORK, SWITCH, 0},
    {IPPROTO_TCP, TCP_QUICKACK, SWITCH, 1},
    {IPPROTO_TCP, TCP_MAXSEG, 0, UINT16_MAX, SEGMENT_SIZE},
    {IPPROTO_TCP, TCP_KEEPIDLE, 1, MOST_SECONDS, 7200},
    {IPPROTO_TCP, TCP_KEEPINTVL, 1, MOST_SECONDS, 75},
    {IPPROTO_TCP, TCP_KEEPCNT, 1, INT8_MAX, 9},
    {IPPROTO_TCP, TCP_USER_TIMEOUT, 0, INT32_MAX, 0},
    {IPPROTO_TCP, TCP_DEFER_ACCEPT, 0, INT32_MAX, 0},
    {IPPROTO_TCP, TCP_FASTOPEN, 0, INT32_MAX, 0},
    {IPPROTO_TCP, TCP_NOTSENT_LOWAT, INT32_MIN, INT32_MAX, 0},
};

_Static_assert(ARRAY_SIZE(rules) == OPTION_COUNT, "a value for each rule");

void options_set_defaults(struct socket *socket)
{
    for (size_t i = 0; i < OPTION_COUNT; i++)
        socket->options.values[i] = rules[i].initial;
    if (socket_is_tcp(socket)) {
        socket->options.values[OPTION_SEND_BUFFER] = TCP_SEND_BUFFER;
        socket->options.values[OPTION_RECEIVE_BUFFER] = TCP_RECEIVE_BUFFER;
    }
}

static bool has_level(const struct socket *socket, int level)
{
    return level == SOL_SOCKET || (level == IPPROTO_IP && socket_is_inet(socket)) ||
           (level == IPPROTO_IPV6 && socket->family == &ipv6_family) ||
           (level == IPPROTO_TCP && socket_is_tcp(socket));
}

/* Its index, or minus an errno. */
static s64 find_rule(const struct socket *socket, int level, int name)
{
    if (!has_level(socket, level))
        return socket_is_unix(socket) ? -EOPNOTSUPP : -ENOPROTOOPT;
    for (s64 i = 0; i < OPTION_COUNT; i++) {
        if (rules[i].level == level && rules[i].name == name)
            return i;
    }
    return syscall_unsupported(ENOPROTOOPT);
}

/* Linux doubles a size, to leave room for its own records. */
static int buffer_size(int asked, int least)
{
    int size = 2 * (int)MIN((u32)asked, LARGEST_BUFFER);

    return MAX(size, least);
}

static int value_to_keep(const struct socket *socket, enum option option, int value)
{
    if (option == OPTION_SEND_BUFFER)
        return buffer_size(value, LEAST_SEND_BUFFER);
    if (option == OPTION_RECEIVE_BUFFER)
        return buffer_size(value, LEAST_RECEIVE_BUFFER);
    if (option == OPTION_LOW_WATER)
        return (int)MIN((u32)value ?: 1, (u32)socket->options.values[OPTION_RECEIVE_BUFFER] / 2);
    if (!rules[option].most)
        return value != 0;
    return value == -1 ? rules[option].initial : value;
}

static s64 read_value(void *to, size_t size, u64 from, int given)
{
    if (given < (int)size)
        return -EINVAL;
    return copy_from_user(to, from, size) ? 0 : -EFAULT;
}

static s64 set_timeout(u64 *timeout, u64 from, int size)
{
    struct timeval time;
    s64 error = read_value(&time, sizeof(time), from, size);

    if (error)
        return error;
    if (time.tv_usec < 0 || (u64)time.tv_usec >= NS_PER_SECOND / NS_PER_US)
        return -EDOM;
    *timeout = time.tv_sec < 0 ? 1 : (u64)timeval_to_ns(time);
    return 0;
}

static s64 set_option(struct socket *socket, int level, int name, u64 from, int size)
{
    struct socket_options *options = &socket->options;

    if (level == SOL_SOCKET && name == SO_LINGER)
        return read_value(&options->linger, sizeof(options->linger), from, size);
    if (level == SOL_SOCKET && (name == SO_SNDTIMEO || name == SO_RCVTIMEO))
        return set_timeout(name == SO_SNDTIMEO ? &options->send_timeout : &options->receive_timeout,
                           from, size);

    s64 option = find_rule(socket, level, name);
    bool is_byte = level == IPPROTO_IP && size < (int)sizeof(int);
    int value = 0;
    s64 error = option < 0 ? option : read_value(&value, is_byte ? 1 : sizeof(int), from, size);
    if (error)
        return error;

    const struct rule *rule = &rules[option];
    if (rule->most && (value < rule->least || value > rule->most))
        return -EINVAL;
    if (option == OPTION_V6_ONLY && socket->local.port)
        return -EINVAL;
    options->values[option] = value_to_keep(socket, (enum option)option, value);
    if (option == OPTION_SEND_BUFFER || option == OPTION_LOW_WATER)
        readiness_signal(&socket->readiness, POLLIN | POLLOUT);
    if (option == OPTION_RECEIVE_BUFFER && socket->peer)
        readiness_signal(&socket->peer->readiness, POLLOUT);
    return 0;
}

SYSCALL(setsockopt, int descriptor, int level, int name, u64 from, int size)
{
    struct socket *socket;

    return socket_hold(descriptor, &socket)
               ?: socket_release(socket, set_option(socket, level, name, from, size));
}

union answer {
    int number;
    struct linger linger;
    struct timeval time;
    struct ucred credentials;
    struct tcp_info tcp;
};

static u8 tcp_state_of(const struct socket *socket)
{
    static const u8 states[] = {
        [SOCKET_IDLE] = TCP_CLOSE,          [SOCKET_LISTENING] = TCP_LISTEN,
        [SOCKET_CONNECTING] = TCP_SYN_SENT, [SOCKET_CONNECTED] = TCP_ESTABLISHED,
        [SOCKET_FINISHED] = TCP_CLOSE,
    };

    if (socket->state == SOCKET_CONNECTED && (socket->read_shut || socket->write_shut))
        return socket->write_shut ? TCP_FIN_WAIT2 : TCP_CLOSE_WAIT;
    return states[socket->state];
}

/* The answer's size; 0 if the table of rules has it. */
static size_t get_socket_fact(struct socket *socket, int name, union answer *answer)
{
    switch (name) {
    case SO_LINGER:
        answer->linger = socket->options.linger;
        return sizeof(answer->linger);
    case SO_SNDTIMEO:
    case SO_RCVTIMEO:
        answer->time = timeval_of(name == SO_SNDTIMEO ? socket->options.send_timeout
                                                      : socket->options.receive_timeout);
        return sizeof(answer->time);
    case SO_PEERCRED:
        answer->credentials = socket->peer_credentials;
        return sizeof(answer->credentials);
    case SO_ERROR:
        answer->number = (int)-socket_take_error(socket);
        break;
    case SO_TYPE:
        answer->number = socket->type;
        break;
    case SO_DOMAIN:
        answer->number = socket->family->number;
        break;
    case SO_PROTOCOL:
        if (socket_is_inet(socket))
            answer->number = socket_is_tcp(socket) ? IPPROTO_TCP : IPPROTO_UDP;
        break;
    case SO_ACCEPTCONN:
        answer->number = socket->state == SOCKET_LISTENING;
        break;
    case SO_SNDLOWAT:
        answer->number = 1;
        break;
    default:
        return 0;
    }
    return sizeof(answer->number);
}

/* The answer's size, or minus an errno. */
static s64 get_option(struct socket *socket, int level, int name, union answer *answer)
{
    size_t size = level == SOL_SOCKET ? get_socket_fact(socket, name, answer) : 0;

    if (size)
        return (s64)size;
    if (level == IPPROTO_TCP && name == TCP_INFO && socket_is_tcp(socket)) {
        answer->tcp.tcpi_state = tcp_state_of(socket);
        answer->tcp.tcpi_snd_mss = answer->tcp.tcpi_rcv_mss = SEGMENT_SIZE;
        answer->tcp.tcpi_unacked = socket->accepted_count; /* where Linux puts a listener's queue */
        answer->tcp.tcpi_sacked = socket->backlog;
        return sizeof(answer->tcp);
    }

    s64 option = find_rule(socket, level, name);
    if (option < 0)
        return option;
    answer->number = socket->options.values[option];
    return sizeof(answer->number);
}

SYSCALL(getsockopt, int descriptor, int level, int name, u64 to, u64 size_at)
{
    union answer answer = {.tcp = {0}};
    struct socket *socket;
    s64 size = socket_hold(descriptor, &socket)
                   ?: socket_release(socket, get_option(socket, level, name, &answer));
    int room;

    if (size < 0)
        return size;
    if (!get_user(&room, size_at))
        return -EFAULT;
    if (room < 0)
        return -EINVAL;
    room = (int)MIN(room, size);
    return copy_to_user(to, &answer, (size_t)room) && put_user(size_at, &room) ? 0 : -EFAULT;
}
