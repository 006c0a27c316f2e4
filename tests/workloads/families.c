/* Many processes, or a few that leave much behind. Usage: families SCENE [NUMBER] */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/mark.h"

#define WARM_UP 50

static char *self;

static void fork_exec_wait(long rounds)
{
    for (int status; rounds > 0; rounds--) {
        if (!fork()) {
            execl(self, self, "nothing", NULL);
            _exit(1);
        }
        if (wait(&status) < 0 || status)
            exit(1);
    }
}

/* Once the link has caught up, so that no message of the kernel's is counted. */
static unsigned long free_memory(void)
{
    struct sysinfo info = {0};
    unsigned long last;

    do {
        last = info.freeram;
        usleep(300000);
        sysinfo(&info);
    } while (info.freeram != last);
    return info.freeram;
}

static void rounds(long count)
{
    fork_exec_wait(WARM_UP);

    unsigned long before = free_memory();
    fork_exec_wait(count);
    printf("%ld\n", (long)(before - free_memory()));
}

static void marked_rounds(long count)
{
    fork_exec_wait(WARM_UP);
    mark();
    fork_exec_wait(count);
    mark();
}

static void marked_syscalls(long count)
{
    mark();
    while (count--)
        getppid();
    mark();
}

static void marked_faults(long count)
{
    volatile char *pages =
        mmap(NULL, count * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise((void *)pages, count * 4096, MADV_NOHUGEPAGE);
    mark();
    while (count--)
        pages[count * 4096] = 1;
    mark();
}

static void fork_without_end(long unused)
{
    long processes = 1;
    pid_t child = fork();

    for (; child > 0; child = fork())
        processes++;
    if (!child)
        pause();
    printf("%ld, then %s\n", processes, errno == EAGAIN ? "EAGAIN" : strerror(errno));
}

/* One process computes between two marks, while another maps, unmaps, forks and sleeps. */
static void beside_a_neighbour(long turns)
{
    volatile long *laps =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (!fork()) {
        for (;; ++*laps) {
            char *page =
                mmap(NULL, 4096, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

            *page = 1;
            munmap(page, 4096);
            fork_exec_wait(1);
            usleep(100);
        }
    }
    while (*laps < 3)
        continue;
    mark();
    while (*laps < turns)
        continue;
    mark();
}

static void *wait_in_read(void *descriptor)
{
    char byte;

    return (void *)read((int)(long)descriptor, &byte, 1);
}

static void send_descriptor(int socket, int descriptor)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control = {
        {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};

    memcpy(CMSG_DATA(&control.header), &descriptor, sizeof(descriptor));
    sendmsg(socket,
            &(struct msghdr){.msg_iov = &(struct iovec){"", 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)},
            0);
}

static void make_one_of_everything(void)
{
    int ends[2], pair[2], epoll = epoll_create1(0),
                          file = open("/tmp/kept", O_CREAT | O_RDWR, 0600);
    pthread_t thread;
    timer_t timer;
    sigset_t set;

    if (pipe(ends) || socketpair(AF_UNIX, SOCK_STREAM, 0, pair) || write(file, "x", 1) != 1)
        exit(1);
    (void)mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_POPULATE, file, 0);
    (void)mmap(NULL, 8192, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    mkdir("/tmp/folder", 0700);
    symlink("nowhere", "/tmp/folder/link");
    link("/tmp/kept", "/tmp/folder/again");
    unlink("/tmp/kept");
    chdir("/tmp/folder");
    read(open("/proc/self/maps", O_RDONLY), &set, 1);
    open("/proc/thread-self/fd/0", O_RDONLY);
    open("/dev/ptmx", O_RDWR);
    listen(socket(AF_INET, SOCK_STREAM, 0), 1);
    send_descriptor(pair[0], pair[1]);
    epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){EPOLLIN});
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN + 2);
    sigprocmask(SIG_BLOCK, &set, NULL);
    epoll_ctl(epoll, EPOLL_CTL_ADD, signalfd(-1, &set, 0), &(struct epoll_event){EPOLLIN});
    kill(getpid(), SIGRTMIN + 2);
    timer_create(CLOCK_MONOTONIC, NULL, &timer);
    alarm(1000);
    pthread_create(&thread, NULL, wait_in_read, (void *)(long)ends[0]);
    free(malloc(100));
}

/* Ends with children that run, sleep, are stopped, are dead and wait for the host. */
static void leave_a_mess(long must_crash)
{
    make_one_of_everything();
    fork_exec_wait(2);
    for (int role = 0; role < 5; role++) {
        if (fork())
            continue;
        if (role == 0)
            make_one_of_everything();
        if (role == 1)
            raise(SIGSTOP);
        if (role == 2)
            _exit(0);
        for (char path[32]; role == 3;) {            /* NOLINT: until the job ends */
            sprintf(path, "/usr/missing%d", rand()); /* NOLINT */
            (void)access(path, F_OK);
        }
        for (;;)
            usleep(role == 4 ? 0 : 1000000);
    }
    usleep(200000);
    if (must_crash)
        abort();
}

int main(int argc, char **argv)
{
#define NAMED(scene) .name = #scene, .play = scene
    static const struct {
        const char *name;
        void (*play)(long number);
    } scenes[] = {
        {NAMED(rounds)},        {NAMED(marked_rounds)},    {NAMED(marked_syscalls)},
        {NAMED(marked_faults)}, {NAMED(fork_without_end)}, {NAMED(beside_a_neighbour)},
        {NAMED(leave_a_mess)},
    };

    self = argv[0]; /* absolute */
    for (size_t i = 0; argc == 3 && i < sizeof(scenes) / sizeof(*scenes); i++) {
        if (!strcmp(argv[1], scenes[i].name))
            scenes[i].play(atol(argv[2]));
    }
    return 0;
}
