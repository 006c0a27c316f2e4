/* Twelve functions that take 1 to 12 parts of the time, in one inlined loop. Argument: rounds. */
#include <stdlib.h>

static volatile long sink;

static inline __attribute__((always_inline)) void spin(long turns)
{
    for (long i = 0; i < turns; i++)
        sink += i; /* the hot line */
}

#define EACH_STAGE(X) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12)

#define DEFINE(parts)                                                                              \
    static __attribute__((noinline)) void stage##parts(long unit)                                  \
    {                                                                                              \
        spin(unit *(parts));                                                                       \
    }
#define CALL(parts) stage##parts(unit);

EACH_STAGE(DEFINE)

int main(int argc, char **argv)
{
    for (long round = argc > 1 ? atol(argv[1]) : 0; round > 0; round--) {
        long unit = 200 + rand() % 200;

        EACH_STAGE(CALL)
    }
    return 0;
}
