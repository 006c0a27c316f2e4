/* Two threads count in one line, in lines of their own, and in one word; and read one word. */
#include "tests/workloads/pinned.h"

#define ROUNDS 10
#define TURNS  20000

_Alignas(64) volatile long packed[8], padded[16], common[8], setting[8];

static void count(long cpu)
{
    for (int round = 0; round < ROUNDS; round++) {
        wait_for_the_other();
        for (int turn = 0; turn < TURNS; turn++) {
            packed[3 * cpu + 1] += setting[0];
            padded[8 * cpu]++;
            common[2]++;
        }
    }
}

int main(void)
{
    on_both_cpus(count);
    return 0;
}
