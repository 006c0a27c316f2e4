/* Loops whose counts are known by arithmetic. Usage: counted SCENE TURNS [RDPMC_INDEX] */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define THREADS 4
#define STAGES  50

/* Two instructions and one branch a turn. */
#define LOOP(turns) "1: dec " turns "; jnz 1b;"

static long turns;
static unsigned rdpmc_index;

/* The pauses make the threads change places, and at no round number. */
#define SHARE(n)                                                                                   \
    static __attribute__((noinline)) void *share##n(void *unused)                                  \
    {                                                                                              \
        prctl(PR_SET_NAME, "share" #n);                                                            \
        for (int stage = 0; stage < STAGES; stage++) {                                             \
            long left = turns * (n) / STAGES;                                                      \
                                                                                                   \
            __asm__ volatile(LOOP("%0") : "+r"(left));                                             \
            sched_yield();                                                                         \
        }                                                                                          \
        return unused;                                                                             \
    }
SHARE(1)
SHARE(2)
SHARE(3)
SHARE(4)

/* From one rdpmc to the next: 2 * turns + 6 instructions, and the other threads' turn. */
static void *read_own_counter(void *unused)
{
    long left = turns;
    unsigned before, after;

    __asm__ volatile("mov %3, %%ecx; rdpmc; mov %%eax, %1;" LOOP("%2") "mov %4, %%eax; syscall;"
                                                                       "mov %3, %%ecx; nop; rdpmc"
                     : "=&a"(after), "=&r"(before), "+r"(left)
                     : "m"(rdpmc_index), "i"(SYS_sched_yield)
                     : "rcx", "rdx", "r11");
    printf("%u\n", after - before);
    return unused;
}

static void in_threads(void *(*const work[THREADS])(void *))
{
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work[i], NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

/* With capture on: 2 * turns + 3 instructions. */
static __attribute__((noinline)) void behind_gate(void)
{
    long left = turns;

    __asm__ volatile("mov %1, %%eax; mov %2, %%edi; syscall;" LOOP("%0") "mov %1, %%eax;"
                                                                         "mov %3, %%edi; syscall"
                     : "+r"(left)
                     : "i"(SYS_prctl), "i"(PR_TASK_PERF_EVENTS_ENABLE),
                       "i"(PR_TASK_PERF_EVENTS_DISABLE)
                     : "rax", "rcx", "rdi", "r11");
}

static __attribute__((noinline)) void call_kernel(void)
{
    for (long i = 0; i < turns; i++)
        syscall(SYS_getppid);
}

int main(int count, char **words)
{
    turns = atol(words[2]);
    rdpmc_index = count > 3 ? (unsigned)atol(words[3]) : 0;
    if (!strcmp(words[1], "shares")) {
        in_threads((void *(*const[])(void *)){share1, share2, share3, share4});
    } else if (!strcmp(words[1], "rdpmc")) {
        in_threads((void *(*const[])(void *)){read_own_counter, read_own_counter, read_own_counter,
                                              read_own_counter});
    } else if (!strcmp(words[1], "gate")) {
        share1(NULL);
        behind_gate();
        share2(NULL);
        behind_gate();
    } else if (!strcmp(words[1], "syscalls")) {
        call_kernel();
    } else if (!strcmp(words[1], "announced")) {
        puts("started");
        fflush(stdout);
        share1(NULL);
    }
    return 0;
}
