/* Ends in the way that its argument names, after taking memory that it never gives back. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *volatile kept;
static volatile int for_ever = 1;

static int descend(int depth)
{
    volatile char frame[256] = {(char)depth};

    return for_ever ? descend(depth + 1) + frame[0] : 0;
}

static void take_memory(size_t size)
{
    kept = malloc(size);
    memset(kept, 1, size); /* NOLINT(clang-analyzer-core.NonNullParamChecker): a fault will do */
}

int main(int argc, char **argv)
{
    const char *fate = argv[argc - 1];

    take_memory(1 << 20);
    puts(fate);
    fflush(stdout);
    if (!strcmp(fate, "abort"))
        abort();
    if (!strcmp(fate, "fault"))
        *(volatile int *)(kept + (1L << 40)) = 1;
    if (!strcmp(fate, "overflow"))
        return descend(0);
    if (!strcmp(fate, "write"))
        return fputs("written", fopen("result.txt", "w")) < 0;
    while (!strcmp(fate, "hoard"))
        take_memory(1 << 24);
    while (!strcmp(fate, "spin") && for_ever)
        continue;
    return atoi(fate);
}
