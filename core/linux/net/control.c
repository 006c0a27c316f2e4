#include "core/linux/net/control.h"

#include "core/linux/fs/descriptors.h"
#include "core/linux/syscall.h"
#include "core/space/user_copy.h"

#define MOST_CONTROL_BYTES (20 * KIB)
#define CONTROL_ALIGNMENT  sizeof(u64)

struct ipv6_packet_info {
    struct in6_addr address;
    int interface;
};

/* One control message's data, in the program. */
struct item {
    u64 at;
    size_t size;
};

static s64 read_item(struct item item, void *to, size_t size)
{
    if (item.size != size)
        return -EINVAL;
    return copy_from_user(to, item.at, size) ? 0 : -EFAULT;
}

static s64 read_credentials(struct item item, struct ucred *claimed)
{
    struct ucred own = own_credentials();
    s64 error = read_item(item, claimed, sizeof(*claimed));

    if (error || !own.uid)
        return error;
    return claimed->pid == own.pid && claimed->uid == own.uid && claimed->gid == own.gid ? 0
                                                                                         : -EPERM;
}

static s64 read_byte_value(struct item item, s16 *to)
{
    int value = 0;
    s64 error = read_item(item, &value, sizeof(value));

    *to = (s16)value;
    return !error && (value < FROM_OPTIONS || value > UINT8_MAX) ? -EINVAL : error;
}

static s64 read_source(struct item item, bool is_v4, struct envelope *envelope)
{
    struct in_pktinfo v4 = {0};
    struct ipv6_packet_info v6 = {0};
    s64 error = is_v4 ? read_item(item, &v4, sizeof(v4)) : read_item(item, &v6, sizeof(v6));

    envelope->local_ip = is_v4 ? ip_of_v4(v4.ipi_spec_dst) : ip_of_v6(&v6.address);
    envelope->has_local_ip = !ip_is_wildcard(envelope->local_ip);
    return envelope->has_local_ip && !ip_is_loopback(envelope->local_ip) ? -EINVAL : error;
}

/* As on Linux, a socket passes over what is meant for another protocol. */
static s64 read_one(const struct socket *socket, const struct cmsghdr *head, struct item item,
                    struct envelope *envelope)
{
    bool is_v4 = head->level == IPPROTO_IP;

    if (head->level == SOL_SOCKET && head->type == SCM_RIGHTS)
        return socket_is_unix(socket)
                   ? rights_add(&envelope->rights, item.at, item.size / sizeof(int))
                   : 0;
    if (head->level == SOL_SOCKET && head->type == SCM_CREDENTIALS)
        return socket_is_unix(socket) ? read_credentials(item, &envelope->credentials) : 0;
    if (head->level == SOL_SOCKET)
        return -EINVAL;
    if (!socket_is_inet(socket) || socket_is_tcp(socket))
        return 0;
    if (!is_v4 && head->level != IPPROTO_IPV6)
        return head->level == IPPROTO_UDP ? syscall_unsupported(EINVAL) : 0;
    if (head->type == (is_v4 ? IP_PKTINFO : IPV6_PKTINFO))
        return read_source(item, is_v4, envelope);
    if (head->type == (is_v4 ? IP_TTL : IPV6_HOPLIMIT))
        return read_byte_value(item, &envelope->hop_limit);
    if (head->type == (is_v4 ? IP_TOS : IPV6_TCLASS))
        return read_byte_value(item, &envelope->traffic_class);
    return syscall_unsupported(EINVAL);
}

s64 control_from_user(const struct socket *socket, const struct msghdr *header,
                      struct envelope *envelope)
{
    s64 error = header->control_size > MOST_CONTROL_BYTES ? -ENOBUFS : 0;
    struct cmsghdr head;

    for (u64 offset = 0; !error && offset + sizeof(head) <= header->control_size;
         offset += align_up(head.size, CONTROL_ALIGNMENT)) {
        u64 at = header->control + offset;

        if (!get_user(&head, at))
            return -EFAULT;
        if (head.size < sizeof(head) || head.size > header->control_size - offset)
            return -EINVAL;
        error = read_one(socket, &head, (struct item){at + sizeof(head), head.size - sizeof(head)},
                         envelope);
    }
    return error;
}

struct writer {
    u64 at;
    size_t room;
    bool is_cut;
};

static void write_item(struct writer *writer, int level, int type, const void *data, size_t size)
{
    struct cmsghdr head = {MIN(sizeof(head) + size, writer->room), level, type};

    writer->is_cut |= head.size < sizeof(head) + size;
    if (head.size < sizeof(head) || !put_user(writer->at, &head) ||
        !copy_to_user(writer->at + sizeof(head), data, head.size - sizeof(head))) {
        writer->is_cut = true;
        return;
    }

    size_t used = MIN(align_up(head.size, CONTROL_ALIGNMENT), writer->room);
    writer->at += used;
    writer->room -= used;
}

static void write_rights(struct writer *writer, const struct rights *rights, bool close_on_exec)
{
    size_t room = (writer->room - MIN(writer->room, sizeof(struct cmsghdr))) / sizeof(int);
    int descriptors[MAX_RIGHTS];
    size_t count = 0;

    /* Tried first, since a descriptor whose number did not arrive could never be closed. */
    room = MIN(room, rights->count);
    if (room && !clear_user(writer->at, sizeof(struct cmsghdr) + room * sizeof(int)))
        room = 0;
    for (; count < room; count++) {
        descriptors[count] = (int)descriptor_add(file_hold(rights->files[count]), close_on_exec);
        if (descriptors[count] < 0)
            break;
    }
    if (count)
        write_item(writer, SOL_SOCKET, SCM_RIGHTS, descriptors, count * sizeof(int));
    writer->is_cut |= count < rights->count;
}

static void write_ip_details(struct writer *writer, const int *options,
                             const struct envelope *envelope)
{
    struct ip ip = envelope->local_ip;
    struct in_pktinfo v4 = {LOOPBACK_INDEX, ip_to_v4(ip), ip_to_v4(ip)};
    struct ipv6_packet_info v6 = {ip_to_v6(ip), LOOPBACK_INDEX};
    int hops = envelope->hop_limit, class = envelope->traffic_class;

    if (options[OPTION_TELL_V6_ADDRESS])
        write_item(writer, IPPROTO_IPV6, IPV6_PKTINFO, &v6, sizeof(v6));
    if (ip_is_v4(ip)) {
        if (options[OPTION_TELL_V4_ADDRESS])
            write_item(writer, IPPROTO_IP, IP_PKTINFO, &v4, sizeof(v4));
        if (options[OPTION_TELL_V4_HOPS])
            write_item(writer, IPPROTO_IP, IP_TTL, &hops, sizeof(hops));
        if (options[OPTION_TELL_V4_CLASS])
            write_item(writer, IPPROTO_IP, IP_TOS, &class, sizeof(u8));
    } else {
        if (options[OPTION_TELL_V6_HOPS])
            write_item(writer, IPPROTO_IPV6, IPV6_HOPLIMIT, &hops, sizeof(hops));
        if (options[OPTION_TELL_V6_CLASS])
            write_item(writer, IPPROTO_IPV6, IPV6_TCLASS, &class, sizeof(class));
    }
}

void control_to_user(const struct socket *socket, const struct envelope *envelope,
                     struct msghdr *header)
{
    struct writer writer = {header->control, header->control ? header->control_size : 0, false};

    if (socket->options.values[OPTION_PASS_CREDENTIALS] && socket_is_unix(socket))
        write_item(&writer, SOL_SOCKET, SCM_CREDENTIALS, &envelope->credentials,
                   sizeof(envelope->credentials));
    if (envelope->rights)
        write_rights(&writer, envelope->rights, header->flags & MSG_CMSG_CLOEXEC);
    if (envelope->has_local_ip)
        write_ip_details(&writer, socket->options.values, envelope);
    header->control_size = writer.at - header->control;
    header->flags |= writer.is_cut ? MSG_CTRUNC : 0;
}
