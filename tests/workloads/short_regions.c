/* Turns capture on for many stretches of 2,000 instructions. */
#include <stdlib.h>
#include <sys/prctl.h>

int main(int count, char **arguments)
{
    for (long regions = count > 1 ? atol(arguments[1]) : 1; regions; regions--) {
        long turns = 1000;

        prctl(PR_TASK_PERF_EVENTS_ENABLE);
        __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns));
        prctl(PR_TASK_PERF_EVENTS_DISABLE);
    }
    return 0;
}
