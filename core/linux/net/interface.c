#include "core/linux/net/interface.h"

#include <asm/ioctls.h>
#include <linux/sockios.h>

#include "core/linux/syscall.h"
#include "core/space/user_copy.h"
#include "lib/string.h"

/* linux/if.h has these as ifreq and ifconf, but it needs libc's headers. */
struct interface_request {
    char name[16];
    union {
        struct sockaddr_in address;
        int number;
        u8 whole[24];
    };
};

struct interface_list {
    int size;
    u64 requests;
};

static struct sockaddr_in address_of(u32 ip)
{
    return (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {__builtin_bswap32(ip)}};
}

static s64 list_interfaces(u64 argument)
{
    struct interface_request only = {LOOPBACK_NAME, .address = address_of(INADDR_LOOPBACK)};
    struct interface_list list;

    if (!get_user(&list, argument))
        return -EFAULT;
    list.size = !list.requests || list.size >= (int)sizeof(only) ? sizeof(only) : 0;
    if (list.requests && list.size && !put_user(list.requests, &only))
        return -EFAULT;
    return put_user(argument, &list) ? 0 : -EFAULT;
}

static s64 describe_interface(u32 question, u64 argument)
{
    struct interface_request asked, answer = {LOOPBACK_NAME, .whole = {0}};

    switch (question) {
    case SIOCGIFNAME:
    case SIOCGIFINDEX:
        answer.number = LOOPBACK_INDEX;
        break;
    case SIOCGIFFLAGS:
        answer.number = LOOPBACK_FLAGS;
        break;
    case SIOCGIFMTU:
        answer.number = LOOPBACK_MTU;
        break;
    case SIOCGIFHWADDR:
        answer.address.sin_family = LOOPBACK_HARDWARE;
        break;
    case SIOCGIFADDR:
    case SIOCGIFDSTADDR:
        answer.address = address_of(INADDR_LOOPBACK);
        break;
    case SIOCGIFBRDADDR:
        answer.address = address_of(INADDR_ANY);
        break;
    case SIOCGIFNETMASK:
        answer.address = address_of(IN_CLASSA_NET);
        break;
    case SIOCGIFMETRIC:
        break;
    default:
        return _IOC_TYPE(question) == SOCK_IOC_TYPE ? syscall_unsupported(ENOTTY) : -ENOTTY;
    }
    if (!get_user(&asked, argument))
        return -EFAULT;
    if (question == SIOCGIFNAME ? asked.number != LOOPBACK_INDEX
                                : memcmp(asked.name, LOOPBACK_NAME, sizeof(LOOPBACK_NAME)) != 0)
        return -ENODEV;
    return put_user(argument, &answer) ? 0 : -EFAULT;
}

s64 interface_ioctl(struct file *file, u32 request, u64 argument)
{
    const struct socket *socket = socket_of(file);
    int value = 0;

    switch (request) {
    case SIOCOUTQ: /* TCP's bytes have all arrived, but a Unix socket's count until they are read */
        if (socket->peer && socket_is_unix(socket))
            value = (int)socket->peer->inbox.load;
        return put_user(argument, &value) ? 0 : -EFAULT;
    case SIOCATMARK:
        return put_user(argument, &value) ? 0 : -EFAULT;
    case SIOCGIFCONF:
        return list_interfaces(argument);
    default:
        return describe_interface(request, argument);
    }
}
