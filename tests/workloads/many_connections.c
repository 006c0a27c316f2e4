/* A server on the loopback address holds so many connections at once, and answers each one. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "tests/workloads/sockets.h"

#define REQUESTS 4 /* on each connection */

static int listener;

static void must(int worked)
{
    if (!worked) {
        perror("many_connections");
        exit(1);
    }
}

static void watch(int epoll, int socket)
{
    must(!epoll_ctl(epoll, EPOLL_CTL_ADD, socket, &(struct epoll_event){EPOLLIN, {.fd = socket}}));
}

static void *serve(void *unused)
{
    int epoll = epoll_create1(0);
    struct epoll_event event;
    char byte;

    watch(epoll, listener);
    while (epoll_wait(epoll, &event, 1, -1) == 1) {
        if (event.data.fd == listener)
            watch(epoll, accept(listener, NULL, NULL));
        else if (read(event.data.fd, &byte, 1) == 1)
            must(write(event.data.fd, &byte, 1) == 1);
        else
            close(event.data.fd);
    }
    return unused;
}

static void ask(int socket)
{
    char byte = 0;

    must(write(socket, &byte, 1) == 1 && read(socket, &byte, 1) == 1);
}

int main(int argc, char **argv)
{
    int count = argc > 1 ? atoi(argv[1]) : 1, clients[count];
    pthread_t server;

    must(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){2 * count + 20, 2 * count + 20}));
    listener = socket(AF_INET, SOCK_STREAM, 0);
    must(!bind_to(listener, inet_name("127.0.0.1", 0)) && !listen(listener, 16));
    pthread_create(&server, NULL, serve, NULL);
    for (int i = 0; i < count; i++) {
        clients[i] = socket(AF_INET, SOCK_STREAM, 0);
        must(!connect_to(clients[i], name_of(listener)));
        ask(clients[i]);
    }
    for (int i = count; i < REQUESTS * count; i++)
        ask(clients[i % count]);
    for (int i = 0; i < count; i++)
        close(clients[i]);
    return 0;
}
