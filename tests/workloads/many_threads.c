/* Threads that are all alive at once, and each do the same work. Argument: how many. */
#include <pthread.h>
#include <stdlib.h>

#include "tests/workloads/collatz.h"

static pthread_barrier_t all_started;

static void *work(void *unused)
{
    long total = 0;

    pthread_barrier_wait(&all_started);
    for (long n = 1; n < 2000; n++)
        total += collatz_steps(n);
    return (void *)total;
}

int main(int argc, char **argv)
{
    int count = atoi(argv[1]);
    pthread_t threads[count];

    pthread_barrier_init(&all_started, NULL, (unsigned)count);
    for (int i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, NULL) != 0)
            return 1;
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
