/* TCP and UDP on loopback. Compared with Linux. */
#include <fcntl.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/sendfile.h>

#include "tests/workloads/sockets.h"

#define STREAM_SIZE (6 << 20)

static int port_of(int socket)
{
    struct name name = name_of(socket);

    return ntohs(((struct sockaddr_in *)&name.address)->sin_port);
}

static void show_host(struct name name)
{
    char text[64] = "";

    getnameinfo(NAME(name), text, sizeof(text), NULL, 0, NI_NUMERICHOST);
    puts(text);
}

static int bound(const char *host, int type)
{
    int made = socket(inet_name(host, 0).address.ss_family, type, 0);

    bind_to(made, inet_name(host, 0));
    return made;
}

static void connect_pair(int *client, int *server)
{
    int listener = bound("127.0.0.1", SOCK_STREAM);

    listen(listener, 1);
    *client = socket(AF_INET, SOCK_STREAM, 0);
    connect_to(*client, name_of(listener));
    *server = accept(listener, NULL, NULL);
    close(listener);
}

static void connecting(void)
{
    int listener = bound("127.0.0.1", SOCK_STREAM | SOCK_NONBLOCK);
    int client = socket(AF_INET, SOCK_STREAM, 0);
    struct name peer = {.size = sizeof(peer.address)};

    SHOW(events_of(client));
    SHOW(read(client, bytes, 1));
    SHOW(write(client, bytes, 1));
    SHOW(shutdown(client, SHUT_RD));
    client = socket(AF_INET, SOCK_STREAM, 0);
    SHOW(accept(listener, NULL, NULL));
    SHOW(connect_to(client, name_of(listener)));
    SHOW(fcntl(client, F_SETFL, O_NONBLOCK));
    SHOW(connect_to(client, name_of(listener)));
    SHOW(events_of(client));
    SHOW(option(client, SOL_SOCKET, SO_ERROR));
    SHOW(option(client, SOL_SOCKET, SO_ERROR));

    SHOW(set_option(listener, IPPROTO_TCP, TCP_NODELAY, 5));
    SHOW(listen(listener, 5));
    SHOW(events_of(listener));
    SHOW(accept(listener, NULL, NULL));
    client = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    SHOW(connect_to(client, name_of(listener)));
    SHOW(events_of(client));
    SHOW(connect_to(client, name_of(listener)));
    SHOW(connect_to(client, name_of(listener)));
    SHOW(events_of(listener));

    int server = accept4(listener, (void *)&peer.address, &peer.size, SOCK_CLOEXEC);
    struct name own = name_of(client);
    SHOW(peer.size == own.size && !memcmp(&peer.address, &own.address, own.size));
    SHOW(fcntl(server, F_GETFL) & O_NONBLOCK);
    SHOW(fcntl(server, F_GETFD));
    SHOW(option(server, IPPROTO_TCP, TCP_NODELAY));
    SHOW(option(server, SOL_SOCKET, SO_PROTOCOL));
    SHOW(option(listener, SOL_SOCKET, SO_ACCEPTCONN));

    client = socket(AF_INET, SOCK_STREAM, 0);
    SHOW(connect_to(client, name_of(listener)));
    SHOW(close(listener));
    SHOW(read(client, bytes, 1));
}

static void a_full_backlog(void)
{
    int listener = bound("127.0.0.1", SOCK_STREAM), first = socket(AF_INET, SOCK_STREAM, 0);
    int second = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    struct pollfd connected = {second, POLLOUT, 0};

    listen(listener, 0);
    SHOW(connect_to(first, name_of(listener)));
    SHOW(events_of(listener));
    SHOW(connect_to(second, name_of(listener)));
    SHOW(events_of(second));
    SHOW(connect_to(second, name_of(listener)));
    SHOW(accept(listener, NULL, NULL) > 0);
    SHOW(poll(&connected, 1, -1) ? connected.revents : 0);
}

static void binding(void)
{
    int first = bound("127.0.0.1", SOCK_STREAM), second = socket(AF_INET, SOCK_STREAM, 0);

    SHOW(bind_to(first, inet_name("127.0.0.1", 0)));
    SHOW(bind_to(second, name_of(first)));
    SHOW(bind_to(second, inet_name("0.0.0.0", port_of(first))));
    SHOW(set_option(first, SOL_SOCKET, SO_REUSEADDR, 1));
    SHOW(set_option(second, SOL_SOCKET, SO_REUSEADDR, 1));
    SHOW(bind_to(second, name_of(first)));
    SHOW(listen(first, 1));
    SHOW(listen(second, 1));

    int sharers[2];
    for (int i = 0; i < 2; i++) {
        sharers[i] = socket(AF_INET, SOCK_STREAM, 0);
        set_option(sharers[i], SOL_SOCKET, SO_REUSEPORT, 1);
        SHOW(bind_to(sharers[i], i ? name_of(sharers[0]) : inet_name("127.0.0.1", 0)));
        SHOW(listen(sharers[i], 100));
    }
    for (int i = 0; i < 40; i++)
        connect_to(socket(AF_INET, SOCK_STREAM, 0), name_of(sharers[0]));
    SHOW(events_of(sharers[0]) & events_of(sharers[1]));
}

static void both_stacks(void)
{
    int listener = bound("::ffff:127.0.0.1", SOCK_STREAM), v6 = bound("::1", SOCK_STREAM);
    int client = socket(AF_INET, SOCK_STREAM, 0), only = socket(AF_INET6, SOCK_STREAM, 0);

    SHOW(listen(listener, 5) + listen(v6, 5));
    SHOW(connect_to(client, inet_name("127.0.0.1", port_of(listener))));
    show_host(name_of(accept(listener, NULL, NULL)));
    SHOW(set_option(listener, IPPROTO_IPV6, IPV6_V6ONLY, 1));
    SHOW(set_option(only, IPPROTO_IPV6, IPV6_V6ONLY, 1));
    SHOW(connect_to(only, name_of(listener)));
    SHOW(connect_to(only, name_of(v6)));
    show_host(name_of(only));

    int wildcard = bound("::", SOCK_STREAM);
    SHOW(bind_to(socket(AF_INET, SOCK_STREAM, 0), inet_name("127.0.0.1", port_of(wildcard))));
    show_host(name_of(wildcard));
}

static void reading(void)
{
    int client, server, given = open("given", O_RDONLY);

    connect_pair(&client, &server);
    set_option(client, IPPROTO_TCP, TCP_NODELAY, 1);
    SHOW(recv(server, bytes, 1, MSG_DONTWAIT));
    SHOW(setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 50000}, 16));
    SHOW(recv(server, bytes, 1, 0));
    SHOW(sendfile(client, given, NULL, 100));
    SHOW(recv(server, bytes, 3, MSG_PEEK));
    SHOW(waiting_in(server));
    SHOW(recv(server, NULL, 6, MSG_TRUNC));
    SHOW(recv(server, bytes, 100, MSG_WAITALL));
    printf("%.4s\n", bytes);

    struct epoll_event event = {EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET};
    int epoll = epoll_create1(0);
    epoll_ctl(epoll, EPOLL_CTL_ADD, server, &event);
    SHOW(epoll_wait(epoll, &event, 1, 0) ? event.events : 0);
    SHOW(write(server, "a", 1) + read(client, bytes, 1));
    SHOW(epoll_wait(epoll, &event, 1, 5) ? event.events : 0);
    SHOW(shutdown(client, SHUT_WR));
    SHOW(epoll_wait(epoll, &event, 1, -1) ? event.events : 0);
}

static void endings(void)
{
    int client, server;

    connect_pair(&client, &server);
    SHOW(write(server, "bye", 3));
    SHOW(close(server));
    SHOW(events_of(client));
    SHOW(read(client, bytes, 10));
    SHOW(read(client, bytes, 10));
    SHOW(write(client, "late", 4));
    SHOW(events_of(client));
    SHOW(send(client, "later", 5, MSG_NOSIGNAL));
    SHOW(events_of(client));

    connect_pair(&client, &server);
    SHOW(write(client, "unread", 6));
    SHOW(events_of(server));
    SHOW(close(server));
    SHOW(events_of(client));
    SHOW(read(client, bytes, 10));
    SHOW(read(client, bytes, 10));
    SHOW(getpeername(client, (void *)bytes, &(socklen_t){100}));

    connect_pair(&client, &server);
    SHOW(setsockopt(server, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, 8));
    SHOW(close(server));
    SHOW(events_of(client));
    SHOW(write(client, "a", 1));

    connect_pair(&client, &server);
    SHOW(shutdown(client, SHUT_WR));
    SHOW(write(client, "a", 1));
    SHOW(events_of(server));
    SHOW(write(server, "half", 4));
    SHOW(shutdown(server, SHUT_WR));
    SHOW(events_of(client));
    SHOW(read(client, bytes, 10));
    SHOW(shutdown(client, SHUT_RD));
}

static void *pour(void *socket)
{
    static unsigned words[STREAM_SIZE / 4];

    for (unsigned i = 0; i < STREAM_SIZE / 4; i++)
        words[i] = i;
    return (void *)(write(*(int *)socket, words, sizeof(words)) + close(*(int *)socket));
}

static void a_long_stream(void)
{
    unsigned words[999], next = 0, wrong = 0;
    int client, server;
    pthread_t thread;
    void *written;

    connect_pair(&client, &server);
    pthread_create(&thread, NULL, pour, &client);
    for (long size; (size = recv(server, words, sizeof(words), MSG_WAITALL)) > 0;) {
        for (int i = 0; i < size / 4; i++)
            wrong += words[i] != next++;
    }
    pthread_join(thread, &written);
    printf("%ld written, %u words read, %u wrong\n", (long)written, next, wrong);
}

static void datagrams(const char *host)
{
    int server = bound(host, SOCK_DGRAM), client = bound(host, SOCK_DGRAM);
    int stranger = bound(host, SOCK_DGRAM);
    struct name to = name_of(server), from = {.size = sizeof(from.address)};
    struct iovec pieces[] = {{"one", 3}, {"", 0}, {"three", 5}}, rooms[3];
    struct mmsghdr messages[3] = {0};

    SHOW(write(client, "a", 1));
    SHOW(sendto(client, bytes, 65528, 0, NAME(to)));
    SHOW(sendto(client, "hello", 5, 0, NAME(to)));
    SHOW(recvfrom(server, bytes, 2, MSG_PEEK | MSG_TRUNC, (void *)&from.address, &from.size));
    show_host(from);
    SHOW(waiting_in(server));
    SHOW(read(server, bytes, 2));
    SHOW(recv(server, bytes, 2, MSG_DONTWAIT));

    SHOW(connect_to(client, to) + connect_to(server, from));
    for (int i = 0; i < 3; i++)
        messages[i].msg_hdr = (struct msghdr){.msg_iov = &pieces[i], .msg_iovlen = 1};
    SHOW(sendmmsg(client, messages, 3, 0));
    for (int i = 0; i < 3; i++) {
        rooms[i] = (struct iovec){bytes, 4};
        messages[i].msg_hdr.msg_iov = &rooms[i];
    }
    SHOW(recvmmsg(server, messages, 3, 0, NULL));
    for (int i = 0; i < 3; i++)
        printf("%u bytes, flags %x\n", messages[i].msg_len, messages[i].msg_hdr.msg_flags);

    SHOW(connect_to(stranger, to)); /* which now takes only the client's */
    SHOW(write(stranger, "a", 1));
    SHOW(events_of(stranger));
    SHOW(read(stranger, bytes, 1));
    SHOW(events_of(server));
}

static void the_interface(void)
{
    struct ifreq request = {.ifr_name = "lo"};
    struct addrinfo *found;
    struct ifaddrs *addresses;
    int any = socket(AF_INET, SOCK_DGRAM, 0);

    SHOW(if_nametoindex("lo"));
    SHOW(if_nametoindex("none"));
    SHOW(ioctl(any, SIOCGIFFLAGS, &request) ?: request.ifr_flags);
    SHOW(ioctl(any, SIOCGIFMTU, &request) ?: request.ifr_mtu);
    SHOW(getifaddrs(&addresses));
    puts(addresses->ifa_name);
    SHOW(getaddrinfo("localhost", "80", &(struct addrinfo){AI_ADDRCONFIG, AF_INET}, &found)
             ?: ((struct sockaddr_in *)found->ai_addr)->sin_addr.s_addr);
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    connecting();
    a_full_backlog();
    binding();
    both_stacks();
    reading();
    endings();
    a_long_stream();
    datagrams("127.0.0.1");
    datagrams("::1");
    the_interface();
    return 0;
}
