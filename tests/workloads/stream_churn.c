/* Makes and closes every kind of stream, and prints by how many KiB that shrank the free memory. */
#include <fcntl.h>
#include <pty.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/sysinfo.h>
#include <sys/timerfd.h>

#include "tests/workloads/sockets.h"

static int failures;

static int must(long result)
{
    failures += result < 0;
    return result;
}

/* Leaves the second socket in its own inbox. */
static void send_to_itself(const int pair[2])
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr message = {NULL, 0, &(struct iovec){bytes, 1}, 1, control, sizeof(control), 0};

    *CMSG_FIRSTHDR(&message) = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &pair[1], sizeof(int));
    must(sendmsg(pair[0], &message, 0));
}

static void one_round(void)
{
    int epoll = epoll_create1(0), listener = socket(AF_INET, SOCK_STREAM, 0), ends[2];

    must(pipe(ends));
    must(write(ends[1], bytes, 5000));
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    send_to_itself(ends);
    must(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    must(write(ends[0], bytes, 5000));
    must(openpty(&ends[0], &ends[1], NULL, NULL, NULL));
    must(write(ends[1], "unread", 6));
    must(bind_to(listener, inet_name("127.0.0.1", 0)) | listen(listener, 1));
    must(connect_to(ends[0] = socket(AF_INET, SOCK_STREAM, 0), name_of(listener)));
    must(write(ends[0], "never accepted", 14));
    must(eventfd(0, 0));

    int last = must(timerfd_create(CLOCK_MONOTONIC, 0));
    for (int descriptor = epoll + 1; descriptor <= last; descriptor++)
        must(epoll_ctl(epoll, EPOLL_CTL_ADD, descriptor, &(struct epoll_event){EPOLLIN}));
    must(poll(&(struct pollfd){last, POLLIN, 0}, 1, 0));
    must(close_range(epoll, last, 0));
}

static long free_after(int rounds)
{
    struct sysinfo system;

    while (rounds--)
        one_round();
    sysinfo(&system);
    return system.freeram * system.mem_unit / 1024;
}

int main(void)
{
    long before = free_after(100), lost = before - free_after(1000);

    printf("%ld KiB lost, %d failures\n", lost, failures);
    return 0;
}
