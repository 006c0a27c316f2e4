/* In each round CPU 0 changes some lines, few enough to stay in L1, and then CPU 1 reads them. */
#include "tests/workloads/pinned.h"

#define ROUNDS 50
#define LINES  200

static volatile char lines[LINES][64];

static void take_turns(long cpu)
{
    for (int round = 0; round < ROUNDS; round++) {
        for (int line = 0; cpu == 0 && line < LINES; line++)
            lines[line][0]++;
        wait_for_the_other();
        for (int line = 0; cpu == 1 && line < LINES; line++)
            (void)lines[line][0];
        wait_for_the_other();
    }
}

int main(void)
{
    on_both_cpus(take_turns);
    return 0;
}
