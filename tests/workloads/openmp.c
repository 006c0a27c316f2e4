/* A parallel loop on as many threads as OpenMP finds CPUs. */
#include <stdio.h>

#include "tests/workloads/collatz.h"

int main(void)
{
    long total = 0;

#pragma omp parallel for reduction(+ : total) schedule(dynamic, 1000)
    for (long n = 1; n < 300000; n++)
        total += collatz_steps(n);
    printf("%ld\n", total);
    return 0;
}
