/* Unix sockets: names, messages, descriptors and credentials. Compared with Linux. */
#include <fcntl.h>
#include <signal.h>
#include <stddef.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "tests/workloads/sockets.h"

static struct name unix_name(const char *path, size_t length)
{
    struct name name = {{AF_UNIX}, offsetof(struct sockaddr_un, sun_path) + length};

    memcpy(((struct sockaddr_un *)&name.address)->sun_path, path, length);
    return name;
}

static long send_descriptors(int socket, const char *text, const int *descriptors, size_t count)
{
    _Alignas(struct cmsghdr) char control[64] = "";
    struct iovec vector = {(void *)text, strlen(text)};
    struct msghdr message = {NULL, 0, &vector, 1, control, CMSG_SPACE(count * sizeof(int)), 0};

    *CMSG_FIRSTHDR(&message) =
        (struct cmsghdr){CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), descriptors, count * sizeof(int));
    return sendmsg(socket, &message, 0);
}

/* Prints what came, and returns the first int of the control message. */
static int receive(int socket, size_t room, int flags)
{
    _Alignas(struct cmsghdr) char control[64] = "";
    struct iovec vector = {bytes, 100};
    struct msghdr message = {NULL, 0, &vector, 1, control, room, 0};
    int size = recvmsg(socket, &message, flags);

    printf("\"%.*s\", flags %x, %zu control bytes of type %d\n", size, bytes, message.msg_flags,
           message.msg_controllen, ((struct cmsghdr *)control)->cmsg_type);
    return *(int *)CMSG_DATA((struct cmsghdr *)control);
}

static void names(int type)
{
    int listener = socket(AF_UNIX, type, 0), client = socket(AF_UNIX, type, 0);
    struct name path = unix_name("socket", 6);
    struct stat status;
    struct ucred peer;

    SHOW(connect_to(client, path));
    SHOW(connect_to(client, unix_name("given", 5)));
    SHOW(listen(listener, 0));
    SHOW(bind_to(listener, path));
    SHOW(bind_to(client, path));
    SHOW(stat("socket", &status) ?: S_ISSOCK(status.st_mode));
    SHOW(open("socket", O_RDONLY));
    SHOW(name_of(listener).size);
    SHOW(connect_to(client, path));
    SHOW(connect_to(socket(AF_UNIX, SOCK_DGRAM, 0), path));
    SHOW(listen(listener, 0));
    SHOW(read(client, bytes, 1));
    SHOW(write(client, bytes, 1));
    SHOW(rename("socket", "moved"));
    SHOW(connect_to(client, unix_name("moved", 5)));
    SHOW(connect_to(socket(AF_UNIX, type | SOCK_NONBLOCK, 0), unix_name("moved", 5)));
    SHOW(write(client, "early", 5) + write(client, "bird", 4));

    int server = accept(listener, NULL, NULL);
    SHOW(name_of(server).size);
    SHOW(getsockopt(server, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}));
    SHOW(peer.pid == getpid() && peer.uid == getuid() && peer.gid == getgid());
    SHOW(waiting_in(server));
    SHOW(read(server, bytes, 7));
    SHOW(close(server));
    SHOW(events_of(client));
    SHOW(read(client, bytes, 1));
    SHOW(read(client, bytes, 1));
    SHOW(write(client, bytes, 1));
    SHOW(close(listener));
    SHOW(connect_to(socket(AF_UNIX, type, 0), unix_name("moved", 5)));
    SHOW(unlink("moved"));
}

static void datagrams(void)
{
    int server = socket(AF_UNIX, SOCK_DGRAM, 0), client = socket(AF_UNIX, SOCK_DGRAM, 0);
    int stranger = socket(AF_UNIX, SOCK_DGRAM, 0), pair[2], sent = 0;
    struct name from = {.size = sizeof(from.address)};

    SHOW(bind_to(server, unix_name("", 0)));
    struct name to = name_of(server);
    SHOW(to.size);
    SHOW(bind_to(client, to));
    SHOW(sendto(client, "anonymous", 9, 0, NAME(to)));
    SHOW(recvfrom(server, bytes, 4, MSG_TRUNC, (void *)&from.address, &from.size));
    SHOW(from.size);
    SHOW(bind_to(client, unix_name("", 0)));
    SHOW(connect_to(server, name_of(client)));
    SHOW(sendto(stranger, "a", 1, 0, NAME(to)));
    SHOW(write(server, "", 0));
    SHOW(events_of(client));
    SHOW(close(client));
    SHOW(write(server, "a", 1));
    SHOW(write(server, "a", 1));

    SHOW(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, pair));
    SHOW(set_option(pair[0], SOL_SOCKET, SO_SNDBUF, 8192)
             ?: option(pair[0], SOL_SOCKET, SO_SNDBUF));
    SHOW(write(pair[0], bytes, 16384));
    while (write(pair[0], bytes, 100) == 100)
        sent++;
    SHOW(errno == EAGAIN && sent > 10 && sent < 40);
    SHOW(events_of(pair[0]));
    while (read(pair[1], bytes, 100) == 100)
        sent--;
    SHOW(sent);
    SHOW(events_of(pair[0]));
}

static void descriptors(int type)
{
    int pair[2], ends[2];

    SHOW(socketpair(AF_UNIX, type, 0, pair) + pipe2(ends, O_NONBLOCK));
    SHOW(send_descriptors(pair[0], "bad", &(int){999}, 1));
    SHOW(send_descriptors(pair[0], "with", &ends[1], 1));
    SHOW(send_descriptors(pair[0], "three", (int[]){ends[0], ends[0], ends[0]}, 3));
    SHOW(send_descriptors(pair[0], "dropped", &ends[1], 1));
    SHOW(write(pair[0], "after", 5));
    SHOW(close(ends[1]));
    SHOW(close(receive(pair[1], 64, MSG_PEEK)));

    int received = receive(pair[1], 64, MSG_CMSG_CLOEXEC);
    SHOW(fcntl(received, F_GETFD));
    SHOW(write(received, "a", 1) + read(ends[0], bytes, 1) + close(received));
    receive(pair[1], CMSG_LEN(2 * sizeof(int)), 0);
    SHOW(read(ends[0], bytes, 1));
    SHOW(read(pair[1], bytes, 100));
    SHOW(read(ends[0], bytes, 1));
    receive(pair[1], 64, 0);

    SHOW(set_option(pair[1], SOL_SOCKET, SO_PASSCRED, 1));
    SHOW(write(pair[0], "signed", 6));
    SHOW(receive(pair[1], 64, 0) == getpid());
}

/* The pipe's writer lies in a ring of sockets, and closes only if the ring is collected. */
static void a_ring(void)
{
    int a[2], b[2], holder[2], ends[2];

    SHOW(socketpair(AF_UNIX, SOCK_STREAM, 0, a) + socketpair(AF_UNIX, SOCK_DGRAM, 0, b) +
         socketpair(AF_UNIX, SOCK_STREAM, 0, holder) + pipe(ends));
    SHOW(send_descriptors(a[0], "b", (int[]){b[1], ends[1]}, 2));
    SHOW(send_descriptors(b[0], "a", &a[1], 1));
    SHOW(send_descriptors(holder[0], "a", &a[1], 1));
    SHOW(close(a[0]) + close(a[1]) + close(b[0]) + close(b[1]) + close(ends[1]));
    SHOW(events_of(ends[0]));
    SHOW(close(holder[1]));
    SHOW(close(holder[0])); /* Linux collects when a Unix socket closes */
    SHOW(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 10000));
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    names(SOCK_STREAM);
    names(SOCK_SEQPACKET);
    datagrams();
    descriptors(SOCK_STREAM);
    descriptors(SOCK_DGRAM);
    descriptors(SOCK_SEQPACKET);
    a_ring();
    return 0;
}
