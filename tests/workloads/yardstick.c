/*
 * The yardstick for the cost of a sample: a short loop under an unchanging stack, between two
 * marks. From the loop to main()'s caller there are 16 frames. Argument: turns of the loop.
 */
#include <stdlib.h>

#include "tests/workloads/mark.h"

#define NOINLINE      __attribute__((noinline))
#define NESTED_FRAMES 13

static volatile long sink;

static NOINLINE void turn(long turns)
{
    volatile long in_frame = turns; /* GCC gives a leaf no frame unless it uses the stack */

    for (long left = in_frame; left > 0; left--)
        sink += left;
}

static NOINLINE void nest(int frames, long turns)
{
    if (frames > 1)
        nest(frames - 1, turns);
    else
        turn(turns);
    sink--;
}

int main(int argc, char **argv)
{
    long turns = atol(argv[1]);

    nest(NESTED_FRAMES, 1); /* takes the page faults */
    mark();
    nest(NESTED_FRAMES, turns);
    mark();
    return 0;
}
