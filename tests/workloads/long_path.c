/* Megabytes of PT from two threads, after one that is soon over. A leaf takes 160 branches. */
#include <pthread.h>

#ifndef BATCHES
#define BATCHES 100
#endif

#define NOINLINE __attribute__((noinline))

static volatile unsigned sink;

static NOINLINE void leaf(unsigned bits)
{
    for (int i = 0; i < 80; i++) {
        if (bits >> i % 16 & 1)
            sink++;
    }
}

static NOINLINE void batch(void)
{
    for (unsigned i = 0; i < 1000; i++)
        leaf(i);
}

static NOINLINE void *outer(void *batches)
{
    for (long i = 0; i < (long)batches; i++)
        batch();
    return NULL;
}

int main(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, outer, (void *)1);
    pthread_join(thread, NULL);
    pthread_create(&thread, NULL, outer, (void *)BATCHES);
    outer((void *)BATCHES);
    return pthread_join(thread, NULL);
}
