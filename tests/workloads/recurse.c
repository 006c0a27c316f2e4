/* Spins at the end of a deep recursion. Arguments: depth, rounds. */
#include <stdlib.h>

static volatile long sink;

static __attribute__((noinline)) void recurse(long depth)
{
    if (depth > 1)
        recurse(depth - 1);
    for (long i = 0; depth == 1 && i < 1000000; i++)
        sink += i;
    sink++;
}

int main(int argc, char **argv)
{
    for (long round = atol(argv[2]); round > 0; round--)
        recurse(atol(argv[1]));
    return 0;
}
