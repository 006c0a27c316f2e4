/*
 * Four threads each keep a pattern of their own in all of AVX-512's registers, through signals
 * whose handler overwrites them, through yields, and through a spin that samples interrupt.
 */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define THREADS 4
#define ROUNDS  10

#define EACH_VECTOR                                                                                \
    ".irp n, "                                                                                     \
    "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31;"
#define EACH_MASK ".irp n, 0,1,2,3,4,5,6,7;"
#define LOAD(from)                                                                                 \
    EACH_VECTOR "vmovdqu64 64*\\n(" from "), %%zmm\\n; .endr;" EACH_MASK "kmovq 2048+8*\\n(" from  \
                "), %%k\\n; .endr;"
#define STORE(to)                                                                                  \
    EACH_VECTOR "vmovdqu64 %%zmm\\n, 64*\\n(" to "); .endr;" EACH_MASK                             \
                "kmovq %%k\\n, 2048+8*\\n(" to "); .endr;"
#define SSE_REGISTERS                                                                              \
    "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",       \
        "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"

struct registers {
    uint64_t words[32 * 8 + 8];
};

static int signals, kept;

static void overwrite(int number)
{
    static const struct registers zeros;

    (void)number;
    __asm__ volatile(LOAD("%0") : : "r"(&zeros) : "memory", SSE_REGISTERS);
    __atomic_add_fetch(&signals, 1, __ATOMIC_RELAXED);
}

static void *keep_pattern(void *unused)
{
    long self = syscall(SYS_gettid);
    struct registers before, after;

    for (uint64_t round = 0; round < ROUNDS; round++) {
        for (uint64_t i = 0; i < sizeof(before.words) / sizeof(uint64_t); i++)
            before.words[i] = ((uint64_t)self << 32 | round << 16 | i) * 0x9e3779b97f4a7c15;
        __asm__ volatile(LOAD("%0") "mov %2, %%eax; syscall; mov %3, %%eax; syscall;"
                                    "mov $20000, %%ecx; 1: dec %%ecx; jnz 1b;" STORE("%1")
                         :
                         : "r"(&before), "r"(&after), "i"(SYS_tkill), "i"(SYS_sched_yield),
                           "D"(self), "S"(SIGUSR1)
                         : "rax", "rcx", "r11", "memory", SSE_REGISTERS);
        __atomic_add_fetch(&kept, memcmp(&before, &after, sizeof(after)) == 0, __ATOMIC_RELAXED);
    }
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];

    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = overwrite}, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, keep_pattern, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("%d signals, %d rounds kept\n", signals, kept);
    return 0;
}
