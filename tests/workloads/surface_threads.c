/* Threads, and the ways in which they wait for each other and for time. */

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/observe.h"

#define THREADS 6

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static __thread long own;
static long total;
static volatile int turn;

static void *run(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    void *result;

    pthread_create(&thread, NULL, body, argument);
    pthread_join(thread, &result);
    return result;
}

static void run_all(void *(*body)(void *))
{
    pthread_t threads[THREADS];

    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, body, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void *add_up(void *index)
{
    double sum = 0;

    own = (long)index;
    for (int i = 0; i < 2000; i++) {
        if (i % 100 == 0)
            pthread_barrier_wait(&barrier);
        sum += 0.5 * (double)own;
        pthread_mutex_lock(&lock);
        total += own;
        pthread_mutex_unlock(&lock);
    }
    pthread_mutex_lock(&lock);
    total += (long)sum;
    pthread_mutex_unlock(&lock);
    return NULL;
}

/* Only preemption lets this finish on fewer CPUs than threads. */
static void *spin_for_turn(void *index)
{
    while (turn != THREADS - 1 - (long)index)
        continue;
    turn++;
    return NULL;
}

static void *take_lock_and_die(void *mutex)
{
    pthread_mutex_lock(mutex);
    return NULL;
}

static void *give_back(void *argument)
{
    return argument;
}

static void locks(void)
{
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutexattr_t kind;
    pthread_mutex_t robust;
    struct timespec soon;
    long sum = 0;

    pthread_barrier_init(&barrier, NULL, THREADS);
    run_all(add_up);
    SHOW(total);
    run_all(spin_for_turn);
    SHOW(turn);
    for (long i = 0; i < 300; i++)
        sum += (long)run(give_back, (void *)i);
    SHOW(sum);

    clock_gettime(CLOCK_REALTIME, &soon);
    soon.tv_nsec = 999999999;
    pthread_mutex_lock(&lock);
    SHOW(pthread_cond_timedwait(&never, &lock, &soon));
    pthread_mutex_unlock(&lock);

    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &kind);
    run(take_lock_and_die, &robust);
    SHOW(pthread_mutex_lock(&robust));
}

static volatile int *watched;

static void *watch(void *unused)
{
    turn = 1;
    while (*watched == 1)
        continue;
    return unused;
}

/* The watcher spins on a stale TLB entry for ever, unless it is shot down. */
static void remapping_reaches_other_cpus(void)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    pthread_t watcher;

    watched = mmap(NULL, 4096, PROT_READ | PROT_WRITE, flags, -1, 0);
    *watched = 1;
    turn = 0;
    pthread_create(&watcher, NULL, watch, NULL);
    while (!turn)
        continue;
    usleep(10000);
    SHOW(mmap((void *)watched, 4096, PROT_READ, flags | MAP_FIXED, -1, 0) == watched);
    SHOW(pthread_join(watcher, NULL));
}

static void affinity(void)
{
    cpu_set_t all, one;
    int wrong = 0;

    sched_getaffinity(0, sizeof(all), &all);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        unsigned told;

        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        if (CPU_ISSET(cpu, &all))
            wrong += sched_setaffinity(0, sizeof(one), &one) || sched_getcpu() != (int)cpu ||
                     getcpu(&told, NULL) || told != cpu;
    }
    SHOW(wrong);
    SHOW(sched_setaffinity(0, sizeof(one), &one));
    SHOW(sched_setaffinity(0, sizeof(all), &all));
}

static void *fill_pipe(void *end)
{
    static char block[300000];

    return (void *)(write((int)(long)end, block, sizeof(block)) + close((int)(long)end));
}

static void pipes(void)
{
    static char block[10000];
    pthread_t writer;
    long sum = 0, part;
    int ends[2];

    SHOW(pipe(ends));
    pthread_create(&writer, NULL, fill_pipe, (void *)(long)ends[1]);
    while ((part = read(ends[0], block, sizeof(block))) > 0)
        sum += part;
    SHOW(sum);
    pthread_join(writer, NULL);

    struct pollfd item = {ends[0], POLLIN, 0};
    SHOW(poll(&item, 1, -1));
    SHOW(item.revents);
    SHOW(pipe2(ends, O_NONBLOCK));
    SHOW(read(ends[0], block, 1));
    SHOW(lseek(ends[0], 0, SEEK_SET));

    fd_set readable;
    FD_ZERO(&readable);
    FD_SET(ends[0], &readable);
    SHOW(select(ends[0] + 1, &readable, NULL, NULL, &(struct timeval){0, 1000}));
}

static void small_writes_are_whole(void)
{
    static char block[1 << 20];
    struct iovec pieces[] = {{block, 3}, {block, 3}};
    int ends[2];

    SHOW(pipe2(ends, O_NONBLOCK));
    SHOW(write(ends[1], block, (size_t)fcntl(ends[1], F_GETPIPE_SZ) - 5) > 0);
    SHOW(writev(ends[1], pieces, 2));
    SHOW(writev(ends[1], pieces, 1));
}

static void select_above_1024(void)
{
    unsigned long set[2048 / 64] = {[1500 / 64] = 3UL << 1500 % 64};
    struct rlimit limit;
    int ends[2];

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = 2048;
    SHOW(setrlimit(RLIMIT_NOFILE, &limit));
    SHOW(pipe(ends));
    SHOW(dup2(ends[0], 1500) + dup2(ends[1], 1501));
    SHOW(select(1502, NULL, (fd_set *)set, NULL, &(struct timeval){0}));
    SHOW(set[1500 / 64] >> 1500 % 64);
    close(1501);
    SHOW(select(1502, NULL, (fd_set *)set, NULL, &(struct timeval){0}));
}

static void socket_pair(void)
{
    int ends[2];
    char text[8];

    SHOW(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    SHOW(recv(ends[0], text, 8, MSG_DONTWAIT));
    SHOW(send(ends[0], "there", 5, 0));
    SHOW(write(ends[1], "back", 4));
    SHOW(shutdown(ends[0], SHUT_WR));
    SHOW(read(ends[0], text, 8));

    struct pollfd item = {ends[1], POLLIN | POLLOUT | POLLRDHUP, 0};
    SHOW(poll(&item, 1, 0));
    SHOW(item.revents);
    SHOW(recv(ends[1], text, 8, 0));
    SHOW(recv(ends[1], text, 8, 0));
    while (send(ends[1], text, 8, MSG_DONTWAIT) > 0)
        continue;
    close(ends[0]);
    SHOW(poll(&item, 1, 0) && item.revents & POLLOUT);
    SHOW(send(ends[1], "gone", 4, MSG_NOSIGNAL));
    SHOW(shutdown(0, SHUT_WR));
}

static void events(void)
{
    int epoll = epoll_create1(0), event = eventfd(0, 0), timer = timerfd_create(CLOCK_MONOTONIC, 0);
    struct epoll_event got = {EPOLLIN | EPOLLET, {.u64 = 7}};
    eventfd_t count;

    SHOW(epoll_ctl(epoll, EPOLL_CTL_ADD, event, &got));
    SHOW(epoll_ctl(epoll, EPOLL_CTL_ADD, event, &got));
    SHOW(epoll_ctl(epoll, EPOLL_CTL_ADD, open("/proc/self/exe", O_RDONLY), &got));
    SHOW(epoll_wait(epoll, &got, 1, 1));
    eventfd_write(event, 3);
    SHOW(epoll_wait(epoll, &got, 1, -1));
    SHOW(got.data.u64);
    SHOW(epoll_wait(epoll, &got, 1, 0));
    eventfd_read(event, &count);
    SHOW(count);

    SHOW(epoll_ctl(epoll, EPOLL_CTL_ADD, timer, &(struct epoll_event){EPOLLIN, {.u64 = 8}}));
    SHOW(timerfd_settime(timer, 0, &(struct itimerspec){.it_value = {0, 2000000}}, NULL));
    SHOW(epoll_wait(epoll, &got, 1, -1));
    SHOW(got.data.u64);
    SHOW(epoll_wait(epoll, &got, 1, 0));
    close(timer);
    SHOW(epoll_wait(epoll, &got, 1, 0));
}

static long ns_of(struct timespec time)
{
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void clocks(void)
{
    struct timespec before, between, after, used_before, used_after;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used_before);
    clock_gettime(CLOCK_MONOTONIC, &before);
    usleep(300000);
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &between);
    clock_gettime(CLOCK_MONOTONIC, &after);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used_after);
    SHOW(ns_of(between) - ns_of(before) >= 300000000 && ns_of(after) >= ns_of(between));
    SHOW(ns_of(used_after) - ns_of(used_before) <= ns_of(after) - ns_of(before) - 200000000);
    SHOW(clock_gettime(99, &after));
}

int main(void)
{
    locks();
    remapping_reaches_other_cpus();
    affinity();
    pipes();
    small_writes_are_whole();
    select_above_1024();
    socket_pair();
    events();
    clocks();
    return 0;
}
