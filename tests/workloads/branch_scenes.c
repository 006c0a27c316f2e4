/* Branches whose outcomes are known. The first argument names the scene. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define ROUNDS   200
#define TURNS    20000

static volatile unsigned sink;

/* Its turns on the CPU are shorter than the records are deep. */
#define PARTY(name)                                                                                \
    static NOINLINE void name##_inner(void)                                                        \
    {                                                                                              \
        for (unsigned round = 0; round < ROUNDS; round++) {                                        \
            for (unsigned i = 0; i < 10; i++)                                                      \
                sink++;                                                                            \
            sched_yield();                                                                         \
        }                                                                                          \
    }                                                                                              \
    static NOINLINE void *name##_outer(void *unused)                                               \
    {                                                                                              \
        name##_inner();                                                                            \
        sink++;                                                                                    \
        return unused;                                                                             \
    }

PARTY(parent)
PARTY(thread)
PARTY(child)

static NOINLINE void take_turns(void)
{
    pthread_t thread;

    if (!fork()) {
        child_outer(NULL);
        _exit(0);
    }
    pthread_create(&thread, NULL, thread_outer, NULL);
    parent_outer(NULL);
    pthread_join(thread, NULL);
    wait(NULL);
}

/* The first branch is taken three times in four. A turn then has two blocks of two instructions. */
static NOINLINE void three_in_four(unsigned turns)
{
    __asm__ volatile("1: test $3, %0; jnz 2f; nop; nop; nop; 2: dec %0; jnz 1b"
                     : "+r"(turns)
                     :
                     : "cc");
}

static NOINLINE unsigned rare(unsigned value)
{
    sink = value;
    return value * 7 + 1;
}

/* No compiler can know that each test fails 63 times in 64. */
static NOINLINE unsigned skewed(void)
{
    unsigned value = 1, sum = 0;

    for (unsigned i = 0; i < TURNS; i++) {
        value = value * 1664525 + 1013904223;
        if ((value >> 8 & 63) == 5)
            sum = rare(sum);
        if ((value >> 14 & 63) > 62)
            sum = rare(sum + 1);
        if ((value >> 20 & 63) < 1)
            sum = rare(sum + 2);
        if (value >> 26 > 62)
            sum = rare(sum + 3);
        sum += value;
    }
    return sum;
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";

    if (!strcmp(scene, "take_turns"))
        take_turns();
    else if (!strcmp(scene, "three_in_four"))
        three_in_four(10 * TURNS);
    else
        printf("%u\n", skewed());
    return 0;
}
