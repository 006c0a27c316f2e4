/* Threads on chosen CPUs. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

static inline void pin_to(long cpu)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    if (sched_setaffinity(0, sizeof(set), &set))
        abort();
}

static void (*pinned_work)(long cpu);
static pthread_barrier_t pinned_barrier;

/* Both threads must call it. */
static inline void wait_for_the_other(void)
{
    pthread_barrier_wait(&pinned_barrier);
}

static inline void *run_pinned(void *cpu)
{
    pin_to((long)cpu);
    wait_for_the_other();
    pinned_work((long)cpu);
    return NULL;
}

/* Runs `work` on CPUs 0 and 1 at once. */
static inline void on_both_cpus(void (*work)(long cpu))
{
    pthread_t threads[2];

    pinned_work = work;
    pthread_barrier_init(&pinned_barrier, NULL, 2);
    for (long cpu = 0; cpu < 2; cpu++)
        pthread_create(&threads[cpu], NULL, run_pinned, (void *)cpu);
    for (long cpu = 0; cpu < 2; cpu++)
        pthread_join(threads[cpu], NULL);
}
