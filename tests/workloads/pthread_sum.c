/* Three threads that add to one total under a lock. */
#include <pthread.h>
#include <stdio.h>

#include "tests/workloads/collatz.h"

#define THREADS 3

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long total;

static void *add_share(void *first)
{
    for (long n = (long)first; n < 200000; n += THREADS) {
        long steps = collatz_steps(n);

        pthread_mutex_lock(&lock);
        total += steps;
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];

    for (long i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, add_share, (void *)i) != 0)
            return 1;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", total);
    return 0;
}
