#include "host/link/console_socket.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "host/util/log.h"
#include "host/util/memory.h"
#include "host/util/progress.h"
#include "host/util/signals.h"

#define CONNECT_SECONDS 15

/* -1, with errno set, on an error. */
static int connect_to(const struct sockaddr *address, socklen_t size)
{
    struct timeval limit = {.tv_sec = CONNECT_SECONDS};
    int stream = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (stream < 0)
        return -1;
    setsockopt(stream, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
    if (connect(stream, address, size) == 0)
        return stream;

    int error = errno == EINPROGRESS ? ETIMEDOUT : errno;
    close(stream);
    exit_if_stopped();
    errno = error;
    return -1;
}

static struct addrinfo *look_up(const char *address)
{
    const char *colon = strrchr(address, ':');
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *found;
    char *end = NULL;
    long port = colon ? strtol(colon + 1, &end, 10) : 0;

    if (!colon || colon == address || *end || port < 1 || port > UINT16_MAX)
        fail("tcp:%s: write tcp:HOST:PORT, with a port from 1 to 65535", address);

    size_t bracket = address[0] == '[' && colon[-1] == ']';
    char *host = xprintf("%.*s", (int)((size_t)(colon - address) - 2 * bracket), address + bracket);
    int error = getaddrinfo(host, colon + 1, &hints, &found);

    if (error)
        fail("tcp:%s: cannot look up %s: %s", address, host, gai_strerror(error));
    free(host);
    return found;
}

int socket_open_tcp(const char *address)
{
    PROGRESS_STEP("connecting to %s", address);
    struct addrinfo *found = look_up(address);
    int stream = -1, on = 1;

    for (const struct addrinfo *next = found; next && stream < 0; next = next->ai_next)
        stream = connect_to(next->ai_addr, next->ai_addrlen);
    if (stream < 0)
        fail("cannot connect to tcp:%s: %m; check that the console server listens there", address);
    freeaddrinfo(found);
    setsockopt(stream, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    return stream;
}

int socket_open_local(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (strlen(path) >= sizeof(address.sun_path))
        fail("%s is too long for a socket's path; change to its folder", path);
    memcpy(address.sun_path, path, strlen(path));

    int stream = connect_to((const struct sockaddr *)&address, sizeof(address));
    if (stream < 0)
        fail("cannot connect to %s: %m; check that its server is running", path);
    return stream;
}
