/* What the programs that try sockets share. They reach only sockets that they made themselves. */
#pragma once

#include <arpa/inet.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/workloads/observe.h"

struct name {
    struct sockaddr_storage address;
    socklen_t size;
};

#define NAME(name) (struct sockaddr *)&(name).address, (name).size

static char bytes[1 << 16];

static inline struct name inet_name(const char *text, int port)
{
    struct name name = {.size = sizeof(struct sockaddr_in)};
    struct sockaddr_in *v4 = (void *)&name.address;
    struct sockaddr_in6 *v6 = (void *)&name.address;

    v4->sin_family = strchr(text, ':') ? AF_INET6 : AF_INET;
    v4->sin_port = htons(port);
    if (v4->sin_family == AF_INET6)
        name.size = sizeof(*v6);
    inet_pton(v4->sin_family, text,
              v4->sin_family == AF_INET ? (void *)&v4->sin_addr : &v6->sin6_addr);
    return name;
}

static inline struct name name_of(int socket)
{
    struct name name = {.size = sizeof(name.address)};

    getsockname(socket, (void *)&name.address, &name.size);
    return name;
}

static inline int connect_to(int socket, struct name name)
{
    return connect(socket, NAME(name));
}

static inline int bind_to(int socket, struct name name)
{
    return bind(socket, NAME(name));
}

static inline int set_option(int socket, int level, int name, int value)
{
    return setsockopt(socket, level, name, &value, sizeof(value));
}

static inline int option(int socket, int level, int name)
{
    int value;

    return getsockopt(socket, level, name, &value, &(socklen_t){sizeof(value)}) ?: value;
}

static inline int waiting_in(int socket)
{
    int size;

    return ioctl(socket, FIONREAD, &size) ?: size;
}

/* After a pause, in which Linux delivers what is on its way. */
static inline int events_of(int socket)
{
    struct pollfd item = {socket, POLLIN | POLLOUT | POLLRDHUP, 0};

    usleep(5000);
    poll(&item, 1, 0);
    return item.revents;
}
