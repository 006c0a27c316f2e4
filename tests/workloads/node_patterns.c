/*
 * Arrays that CPU 0 touches first, each then used in a way that has a known cure. With the argument
 * "fixed", the cures for the first and the last are applied. It wants two CPUs on two nodes.
 */
#include <linux/mempolicy.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/workloads/pinned.h"

#define PAGE  4096
#define LINE  64
#define BYTES (16 << 20) /* more than the caches hold */

#define MAKER(name)                                                                                \
    static __attribute__((noinline)) char *name(void)                                              \
    {                                                                                              \
        char *volatile array = aligned_alloc(PAGE, BYTES);                                         \
        return array;                                                                              \
    }

MAKER(make_far)
MAKER(make_constant)
MAKER(make_scratch)
MAKER(make_halves)

static char *far, *constant, *scratch, *halves;

__attribute__((noinline)) static void touch(volatile char *array, long size)
{
    for (long at = 0; at < size; at += PAGE)
        array[at] = 1;
}

__attribute__((noinline)) static void read_lines(volatile char *array, long size, int rounds)
{
    while (rounds--) {
        for (long at = 0; at < size; at += LINE)
            (void)array[at];
    }
}

__attribute__((noinline)) static void change_lines(volatile char *array)
{
    for (long at = 0; at < BYTES; at += LINE)
        array[at]++;
}

static void use_arrays(long cpu)
{
    if (cpu == 1)
        read_lines(far, BYTES, 6);
    wait_for_the_other();
    read_lines(constant, BYTES, 2);
    wait_for_the_other();
    change_lines(scratch);
    wait_for_the_other();
    read_lines(halves + cpu * BYTES / 2, BYTES / 2, 4);
}

static void touch_own_half(long cpu)
{
    touch(halves + cpu * BYTES / 2, BYTES / 2);
}

int main(int count, char **arguments)
{
    int fixed = count > 1 && !strcmp(arguments[1], "fixed");
    unsigned long node_1 = 2;

    pin_to(0);
    far = make_far();
    constant = make_constant();
    scratch = make_scratch();
    halves = make_halves();
    if (fixed && syscall(SYS_mbind, far, BYTES, MPOL_BIND, &node_1, 64, 0))
        return 1;
    if (fixed)
        on_both_cpus(touch_own_half);
    touch(far, BYTES);
    touch(constant, BYTES);
    touch(scratch, BYTES);
    touch(halves, BYTES);
    on_both_cpus(use_arrays);
    return 0;
}
