/* Which changes are edges, and what else epoll promises. Compared with Linux. */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "tests/workloads/observe.h"

static char bytes[1 << 16];

static int control(int epoll, int operation, int descriptor, unsigned events)
{
    return epoll_ctl(epoll, operation, descriptor,
                     &(struct epoll_event){events, {.fd = descriptor}});
}

static int watch(int descriptor, unsigned events)
{
    int epoll = epoll_create1(0);

    control(epoll, EPOLL_CTL_ADD, descriptor, events);
    return epoll;
}

static unsigned events_within(int epoll, int milliseconds)
{
    struct epoll_event event = {0};

    epoll_wait(epoll, &event, 1, milliseconds);
    return event.events;
}

/* Shows the step, and then what the epoll has to report. */
#define AFTER(step) ((void)!(step), observe(#step, events_within(epoll, 0)))

static void edges_of_a_pipe(void)
{
    int ends[2], epoll;

    SHOW(pipe2(ends, O_NONBLOCK));
    AFTER(epoll = watch(ends[0], EPOLLIN | EPOLLOUT | EPOLLET));
    AFTER(write(ends[1], "abcd", 4));
    AFTER(read(ends[0], bytes, 1));
    AFTER(write(ends[1], "e", 1));
    AFTER(read(ends[0], bytes, 4));
    AFTER(epoll = watch(ends[1], EPOLLOUT | EPOLLET));
    AFTER(write(ends[1], "a", 1));
    AFTER(read(ends[0], bytes, 1));
    AFTER(write(ends[1], bytes, sizeof(bytes)));
    AFTER(read(ends[0], bytes, 1));
    AFTER(read(ends[0], bytes, 4095));
    AFTER(read(ends[0], bytes, 4096));
    AFTER(close(ends[0]));
    AFTER(0);
}

static void edges_of_a_socket(void)
{
    int ends[2], epoll;

    SHOW(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    AFTER(epoll = watch(ends[0], EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET));
    AFTER(write(ends[0], "a", 1));
    AFTER(write(ends[1], "bc", 2));
    AFTER(read(ends[0], bytes, 1));
    AFTER(shutdown(ends[1], SHUT_WR));
    AFTER(read(ends[0], bytes, 1));
}

static void edges_of_counters(void)
{
    int event = eventfd(0, EFD_SEMAPHORE), timer = timerfd_create(CLOCK_MONOTONIC, 0), epoll;
    struct itimerspec often = {{0, 1000000}, {0, 1000000}};
    uint64_t count = 2;

    AFTER(epoll = watch(event, EPOLLIN | EPOLLET));
    AFTER(write(event, &count, 8));
    AFTER(write(event, &count, 8));
    AFTER(read(event, &count, 8));
    AFTER(epoll = watch(event, EPOLLOUT | EPOLLET));
    AFTER(write(event, &count, 8));
    AFTER(read(event, &count, 8));

    AFTER(epoll = watch(timer, EPOLLIN | EPOLLET));
    SHOW(timerfd_settime(timer, 4, &often, NULL));
    SHOW(timerfd_settime(timer, 0, &often, NULL));
    SHOW(events_within(epoll, -1));
    SHOW(events_within(epoll, 20));
    SHOW(read(timer, &count, 8));
    SHOW(events_within(epoll, -1));
    close(timer);
}

static void items_belong_to_open_files(void)
{
    int event = eventfd(1, 0), copy = dup(event), epoll;

    AFTER(epoll = watch(event, EPOLLIN | EPOLLONESHOT));
    AFTER(eventfd_write(event, 1));
    AFTER(control(epoll, EPOLL_CTL_MOD, event, EPOLLIN));
    SHOW(control(epoll, EPOLL_CTL_ADD, event, EPOLLIN));
    SHOW(control(epoll, EPOLL_CTL_DEL, copy, 0));
    AFTER(close(event));
    AFTER(close(copy));
}

static void nesting(void)
{
    int event = eventfd(0, 0), chain[5], epoll = event;

    for (int i = 0; i < 5; i++)
        epoll = chain[i] = watch(epoll, EPOLLIN);
    AFTER(0);
    AFTER(eventfd_write(event, 1));
    AFTER(read(event, bytes, 8));
    SHOW(control(epoll_create1(0), EPOLL_CTL_ADD, epoll, EPOLLIN));
    SHOW(control(chain[0], EPOLL_CTL_ADD, chain[1], EPOLLIN));
    SHOW(control(epoll, EPOLL_CTL_ADD, epoll, EPOLLIN));
    SHOW(control(epoll, EPOLL_CTL_ADD, chain[0], EPOLLIN | EPOLLEXCLUSIVE));
    AFTER(epoll = watch(chain[0], EPOLLIN | EPOLLET));
    AFTER(eventfd_write(event, 1));
    AFTER(0);
    AFTER(eventfd_write(event, 1));
}

static void *post_later(void *event)
{
    usleep(20000);
    eventfd_write((int)(long)event, 1);
    return NULL;
}

static void exclusive_watchers(void)
{
    int event = eventfd(0, 0), epoll = watch(event, EPOLLIN | EPOLLEXCLUSIVE);
    int idle = watch(event, EPOLLIN | EPOLLEXCLUSIVE);
    pthread_t poster;

    SHOW(control(epoll, EPOLL_CTL_MOD, event, EPOLLIN));
    SHOW(control(epoll_create1(0), EPOLL_CTL_ADD, event, EPOLLEXCLUSIVE | EPOLLONESHOT));
    pthread_create(&poster, NULL, post_later, (void *)(long)event);
    SHOW(events_within(idle, -1)); /* the first has no waiter, so it passes the event on */
    pthread_join(poster, NULL);
    AFTER(0);
}

static void a_short_array_starves_nobody(void)
{
    int epoll = epoll_create1(0), first = eventfd(1, 0);
    struct epoll_event event;

    control(epoll, EPOLL_CTL_ADD, first, EPOLLIN);
    control(epoll, EPOLL_CTL_ADD, eventfd(1, 0), EPOLLIN);
    for (int i = 0; i < 4; i++)
        SHOW(epoll_wait(epoll, &event, 1, 0) == 1 && event.data.fd == first);
}

int main(void)
{
    edges_of_a_pipe();
    edges_of_a_socket();
    edges_of_counters();
    items_belong_to_open_files();
    nesting();
    exclusive_watchers();
    a_short_array_starves_nobody();
    return 0;
}
