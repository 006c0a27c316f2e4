/* Work that no compiler can shorten, for the programs that try each runtime's threads. */
#pragma once

static __attribute__((noinline)) long collatz_steps(long n)
{
    long steps = 0;

    for (; n > 1; steps++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    return steps;
}
