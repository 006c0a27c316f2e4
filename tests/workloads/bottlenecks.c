/* One bottleneck a function. Usage: bottlenecks [spin] [sweep] [guess] */
#include <stdint.h>
#include <string.h>

#define LINES 16384 /* a megabyte: beyond the model's L2, and within its L3 */

static volatile char lines[LINES][64];

static __attribute__((noinline)) void spin(void)
{
    long turns = 1000000;

    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns));
}

static __attribute__((noinline)) void sweep(void)
{
    for (int round = 0; round < 8; round++) {
        for (int line = 0; line < LINES; line++)
            lines[line][0] = 1;
    }
}

static __attribute__((noinline)) void guess(void)
{
    uint64_t random = 1;

    for (int turn = 0; turn < 200000; turn++) {
        random = random * 6364136223846793005 + 1442695040888963407;
        __asm__ volatile("test %0, %0; js 1f; nop; 1:" : : "r"(random));
    }
}

int main(int count, char **words)
{
    for (int i = 1; i < count; i++) {
        if (!strcmp(words[i], "spin"))
            spin();
        else if (!strcmp(words[i], "sweep"))
            sweep();
        else
            guess();
    }
    return 0;
}
