/*
 * Two threads send one byte back and forth, between two marks.
 * Usage: round_trips pipe|unix|tcp|udp|epoll ROUNDS [IDLE_CONNECTIONS]
 *
 * `epoll` is TCP, with a server that waits in epoll for this and the idle connections.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "tests/workloads/mark.h"
#include "tests/workloads/sockets.h"

#define WARM_UP 100

static int to_server[2], to_client[2], epoll = -1;

static void must(int worked)
{
    if (!worked) {
        perror("round_trips");
        exit(1);
    }
}

static int bound(int type)
{
    int made = socket(AF_INET, type, 0);

    must(!bind_to(made, inet_name("127.0.0.1", 0)));
    return made;
}

static void connect_by_tcp(int listener, int ends[2])
{
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    must(!connect_to(ends[1], name_of(listener)));
    ends[0] = accept(listener, NULL, NULL);
    must(epoll < 0 || !epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){EPOLLIN}));
}

static void connect_sockets(const char *kind, int idle)
{
    if (!strcmp(kind, "unix")) {
        must(!socketpair(AF_UNIX, SOCK_STREAM, 0, to_server));
    } else if (!strcmp(kind, "udp")) {
        to_server[0] = bound(SOCK_DGRAM);
        to_server[1] = bound(SOCK_DGRAM);
        for (int i = 0; i < 2; i++)
            must(!connect_to(to_server[i], name_of(to_server[1 - i])));
    } else {
        int listener = bound(SOCK_STREAM);

        epoll = strcmp(kind, "epoll") ? -1 : epoll_create1(0);
        must(!listen(listener, 1));
        for (int i = 0; i <= idle; i++)
            connect_by_tcp(listener, to_server);
    }
    to_client[0] = to_server[1];
    to_client[1] = to_server[0];
}

static void *serve(void *unused)
{
    struct epoll_event event;

    for (char byte;;) {
        must(epoll < 0 || epoll_wait(epoll, &event, 1, -1) == 1);
        must(read(to_server[0], &byte, 1) == 1 && write(to_client[1], &byte, 1) == 1);
    }
    return unused;
}

static void ask(int rounds)
{
    for (char byte = 0; rounds > 0; rounds--)
        must(write(to_server[1], &byte, 1) == 1 && read(to_client[0], &byte, 1) == 1);
}

int main(int argc, char **argv)
{
    int idle = argc > 3 ? atoi(argv[3]) : 0;
    pthread_t server;

    must(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){2 * idle + 20, 2 * idle + 20}));
    if (strcmp(argv[1], "pipe") != 0)
        connect_sockets(argv[1], idle);
    else
        must(!pipe(to_server) && !pipe(to_client));
    pthread_create(&server, NULL, serve, NULL);
    ask(WARM_UP);
    mark();
    ask(atoi(argv[2]));
    mark();
    return 0;
}
