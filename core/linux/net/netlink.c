/*
 * As much of route netlink as getifaddrs() and its like need: the lists of links and of addresses.
 * Neither ever changes, so a socket that subscribes to their news hears nothing.
 */
#include <linux/rtnetlink.h>

#include "core/linux/net/interface.h"
#include "core/linux/syscall.h"
#include "core/memory/pages.h"
#include "lib/string.h"

#define IFF_LOWER_UP          0x10000
#define HARDWARE_ADDRESS_SIZE 6
#define IPV6_BITS             128

/* glibc's AI_ADDRCONFIG finds no IPv4 address at all on a machine with only 127.0.0.1. */
#define SECOND_ADDRESS 0x7f000101

struct reply {
    struct nlmsghdr request;
    u16 port;
    size_t size;
    struct nlmsghdr *latest;
    _Alignas(NLMSG_ALIGNTO) u8 data[512];
};

static void append(struct reply *reply, const void *data, size_t size)
{
    memcpy(reply->data + reply->size, data, size);
    reply->size += align_up(size, NLMSG_ALIGNTO);
    reply->latest->nlmsg_len = (u32)(reply->data + reply->size - (u8 *)reply->latest);
}

static void add_message(struct reply *reply, u16 type, const void *body, size_t size)
{
    struct nlmsghdr head = {0, type, type == NLMSG_ERROR ? 0 : NLM_F_MULTI,
                            reply->request.nlmsg_seq, reply->port};

    reply->latest = (struct nlmsghdr *)(reply->data + reply->size);
    append(reply, &head, sizeof(head));
    append(reply, body, size);
}

static void add_attribute(struct reply *reply, u16 type, const void *data, size_t size)
{
    struct rtattr head = {(u16)(sizeof(head) + size), type};

    append(reply, &head, sizeof(head));
    append(reply, data, size);
}

static void add_link(struct reply *reply)
{
    struct ifinfomsg link = {.ifi_type = LOOPBACK_HARDWARE,
                             .ifi_index = LOOPBACK_INDEX,
                             .ifi_flags = LOOPBACK_FLAGS | IFF_LOWER_UP};

    add_message(reply, RTM_NEWLINK, &link, sizeof(link));
    add_attribute(reply, IFLA_IFNAME, LOOPBACK_NAME, sizeof(LOOPBACK_NAME));
    add_attribute(reply, IFLA_MTU, &(u32){LOOPBACK_MTU}, sizeof(u32));
    add_attribute(reply, IFLA_ADDRESS, (u8[HARDWARE_ADDRESS_SIZE]){0}, HARDWARE_ADDRESS_SIZE);
}

static void add_v4_address(struct reply *reply, u32 ip)
{
    struct ifaddrmsg head = {AF_INET, LOOPBACK_PREFIX_LENGTH, IFA_F_PERMANENT, RT_SCOPE_HOST,
                             LOOPBACK_INDEX};
    u32 raw = __builtin_bswap32(ip);

    add_message(reply, RTM_NEWADDR, &head, sizeof(head));
    add_attribute(reply, IFA_ADDRESS, &raw, sizeof(raw));
    add_attribute(reply, IFA_LOCAL, &raw, sizeof(raw));
    add_attribute(reply, IFA_LABEL, LOOPBACK_NAME, sizeof(LOOPBACK_NAME));
}

static void add_addresses(struct reply *reply, u8 family)
{
    struct ifaddrmsg head = {AF_INET6, IPV6_BITS, IFA_F_PERMANENT, RT_SCOPE_HOST, LOOPBACK_INDEX};
    struct in6_addr raw = ip_to_v6(IPV6_LOOPBACK);

    if (family != AF_INET6) {
        add_v4_address(reply, INADDR_LOOPBACK);
        add_v4_address(reply, SECOND_ADDRESS);
    }
    if (family != AF_INET) {
        add_message(reply, RTM_NEWADDR, &head, sizeof(head));
        add_attribute(reply, IFA_ADDRESS, &raw, sizeof(raw));
    }
}

static void compose(struct reply *reply, u8 family)
{
    u16 type = reply->request.nlmsg_type;

    if (!(reply->request.nlmsg_flags & NLM_F_DUMP) ||
        (type != RTM_GETLINK && type != RTM_GETADDR)) {
        struct nlmsgerr refusal = {(int)syscall_unsupported(EOPNOTSUPP), reply->request};

        add_message(reply, NLMSG_ERROR, &refusal, sizeof(refusal));
        return;
    }
    if (type == RTM_GETLINK)
        add_link(reply);
    else
        add_addresses(reply, family);
    add_message(reply, NLMSG_DONE, &(int){0}, sizeof(int));
}

/* Ports only tell answers apart here, since no socket can send to another. */
static s64 bind_port(struct socket *socket, const struct address *address)
{
    static u16 last JOB_STATE;

    if (!socket->local.port)
        socket->local.port = address->port ?: ++last;
    return 0;
}

s64 netlink_answer(struct socket *socket, struct transfer *from)
{
    struct reply reply = {0};
    struct envelope envelope = {.is_addressed = true}; /* from port 0, the kernel */
    size_t size = from->left;
    u8 family;

    if (size <= sizeof(reply.request))
        return -EINVAL;
    if (!transfer_take(from, &reply.request, sizeof(reply.request)) ||
        !transfer_take(from, &family, sizeof(family)))
        return -EFAULT;
    if (socket->inbox.load >= (size_t)socket->options.values[OPTION_RECEIVE_BUFFER])
        return -ENOBUFS;
    bind_port(socket, &envelope.address);
    reply.port = socket->local.port;
    compose(&reply, family);

    struct transfer answer = transfer_in_kernel(reply.data, reply.size);
    readiness_signal(&socket->readiness, POLLIN);
    return inbox_add(&socket->inbox, &answer, reply.size, &envelope) ?: (s64)size;
}

static s64 parse(const struct socket *socket, const struct raw_address *raw,
                 struct address *address)
{
    (void)socket;
    address->port = (u16)raw->nl.nl_pid;
    return raw->size < sizeof(raw->nl) || raw->family != AF_NETLINK ? -EINVAL : 0;
}

static void format(const struct address *address, struct raw_address *raw)
{
    raw->nl.nl_pid = address->port;
    raw->size = sizeof(raw->nl);
}

static s64 find_kernel(struct socket *socket, struct route *route)
{
    if (route->to.port)
        return -EPERM;
    bind_port(socket, &route->to);
    route->from = socket->local;
    return 0;
}

const struct family netlink_family = {AF_NETLINK, parse, format, bind_port, NULL, find_kernel};
