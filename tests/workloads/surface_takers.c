/* Which thread gets a signal that is meant for the whole process. */

#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "tests/workloads/observe.h"

#define PATIENCE 200 /* signals */

static _Atomic int on_first, on_other;
static __thread int is_first;
static pthread_barrier_t started;

static void count(int number)
{
    (void)number;
    if (is_first)
        on_first++;
    else
        on_other++;
}

static void mask(int how, int number)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, number);
    pthread_sigmask(how, &set, NULL);
}

/* Its syscalls are so many chances to take what is not its own. */
static void *await_signal(void *unused)
{
    while (!on_first && !on_other)
        getppid();
    return unused;
}

static void *send_signal(void *unused)
{
    mask(SIG_UNBLOCK, SIGUSR1);
    kill(getpid(), SIGUSR1);
    return await_signal(unused);
}

static void *set_alarm(void *unused)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 1000}}, NULL);
    return await_signal(unused);
}

static void *unblock(void *unused)
{
    mask(SIG_UNBLOCK, SIGUSR1);
    return unused;
}

static void *compute(void *unused)
{
    for (int limit = on_first + PATIENCE; !on_other && on_first < limit;)
        continue;
    return unused;
}

static void *begin(void *body)
{
    pthread_barrier_wait(&started);
    return ((void *(*)(void *))body)(NULL);
}

/* The body waits for pthread_create() to end, since that blocks every signal for a moment. */
static void run(void *(*body)(void *))
{
    pthread_t thread;

    on_first = on_other = 0;
    pthread_create(&thread, NULL, begin, (void *)body);
    pthread_barrier_wait(&started);
    pthread_join(thread, NULL);
}

static void show_taker(const char *occasion, void *(*body)(void *))
{
    run(body);
    printf("%s: the first thread took %d\n", occasion, on_first);
    printf("%s: the other took %d\n", occasion, on_other);
}

int main(void)
{
    is_first = 1;
    pthread_barrier_init(&started, NULL, 2);
    signal(SIGUSR1, count);
    signal(SIGALRM, count);
    signal(SIGPROF, count);
    show_taker("kill", send_signal);
    show_taker("alarm", set_alarm);
    mask(SIG_BLOCK, SIGUSR1);
    show_taker("blocked in the first", send_signal);
    kill(getpid(), SIGUSR1);
    show_taker("blocked in both", unblock);

    setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    run(compute);
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    SHOW(on_other > 0);
    return 0;
}
