/* Spends 60%, 30% and 10% of its time in one loop, reached by three paths. Argument: rounds. */
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

static volatile long sink;

static NOINLINE void burn(long turns)
{
    volatile long local = 0; /* GCC gives a leaf no frame unless it uses the stack */

    for (long i = 0; i < turns; i++)
        local += i;
    sink = local;
}

static NOINLINE void sixty(long unit)
{
    burn(6 * unit);
}

static NOINLINE void thirty(long unit)
{
    burn(3 * unit);
}

static NOINLINE void ten(long unit)
{
    burn(unit);
}

static NOINLINE void detour(long unit)
{
    ten(unit);
}

int main(int argc, char **argv)
{
    for (long round = atol(argv[1]); round > 0; round--) {
        long unit = 1000 + rand() % 2000; /* so that no sampling period keeps in step */

        sixty(unit);
        thirty(unit);
        detour(unit);
    }
    return 0;
}
