/* Calls of a few instructions, each with one possible caller: x_leaf <- x_middle <- main. */
#include <stdlib.h>

#define SEPARATE __attribute__((noinline))

#define CHAIN(name, turns)                                                                         \
    static SEPARATE void name##_leaf(void)                                                         \
    {                                                                                              \
        for (int i = 0; i < (turns); i++)                                                          \
            sink++;                                                                                \
    }                                                                                              \
    static SEPARATE void name##_middle(void)                                                       \
    {                                                                                              \
        volatile char frame[16 * (turns)];                                                         \
                                                                                                   \
        frame[0] = 1;                                                                              \
        name##_leaf();                                                                             \
        sink += frame[0];                                                                          \
    }

static volatile long sink;

CHAIN(red, 2)
CHAIN(green, 9)
CHAIN(blue, 30)

static void (*volatile by_pointer)(void) = blue_middle;

int main(int argc, char **argv)
{
    for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 0; round > 0; round--) {
        red_middle();
        green_middle();
        by_pointer();
    }
    return 0;
}
