/*
 * Spins at the end of several kinds of stack, and prints what backtrace() finds for each: a line of
 * ADDRESS=FILE+OFFSET. Argument: rounds.
 */
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOINLINE  __attribute__((noinline))
#define MAX_DEPTH 1000

static volatile long sink;

static NOINLINE void spin(void)
{
    for (long i = 0; i < 1000000; i++)
        sink += i;
}

static NOINLINE void hold(void)
{
    void *frames[MAX_DEPTH];
    int depth = backtrace(frames, MAX_DEPTH);

    for (int i = 1; i < depth; i++) {
        Dl_info file = {.dli_fname = ""};

        dladdr(frames[i], &file);
        printf("%p=%s+%tx ", frames[i], basename(file.dli_fname),
               (char *)frames[i] - (char *)file.dli_fbase);
    }
    putchar('\n');
    spin();
    sink++;
}

static NOINLINE void descend(int levels)
{
    volatile char room[1024];

    room[0] = 1;
    if (levels > 1)
        descend(levels - 1);
    else
        hold();
    sink += room[0];
}

static int compare_deeply(const void *a, const void *b)
{
    descend(200);
    return *(const int *)a - *(const int *)b;
}

static NOINLINE void realign(size_t size)
{
    _Alignas(64) volatile char aligned[64];
    volatile char *variable = __builtin_alloca(size);

    aligned[0] = variable[0] = 1;
    hold();
    sink += aligned[0];
}

static void on_signal(int signal)
{
    hold();
    sink++;
}

static NOINLINE void raise_on_alternate_stack(void)
{
    static char room[1 << 17];

    sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof(room)}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    sink++;
}

static void *in_thread(void *unused)
{
    hold();
    return NULL;
}

int main(int argc, char **argv)
{
    for (long round = atol(argv[1]); round > 0; round--) {
        pthread_t thread;

        hold();
        qsort((int[]){2, 1}, 2, sizeof(int), compare_deeply);
        realign((size_t)argc * 100);
        raise_on_alternate_stack();
        pthread_create(&thread, NULL, in_thread, NULL);
        pthread_join(thread, NULL);
    }
    return 0;
}
