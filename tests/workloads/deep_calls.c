/* Recurses as many levels deep as its argument says, and works at the bottom. */
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

static volatile long sink;

static NOINLINE void bottom(void)
{
    sink++;
}

static NOINLINE void after(void)
{
    sink--;
}

static NOINLINE void descend(long levels)
{
    if (levels > 1)
        descend(levels - 1);
    else
        bottom();
    sink++;
}

int main(int argc, char **argv)
{
    descend(strtol(argv[argc - 1], NULL, 10));
    after();
    return 0;
}
