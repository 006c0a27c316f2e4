/* Short calls and longjmp in a loop, so that samples fall where frames are half made. */
#include <setjmp.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

static jmp_buf start;
static volatile long sink;

static NOINLINE void leaf(void)
{
    for (int i = 0; i < 3; i++)
        sink += i;
}

static NOINLINE void descend(int depth)
{
    leaf();
    if (depth)
        descend(depth - 1);
    else if (sink)
        longjmp(start, 1);
    sink++;
}

static NOINLINE void catch_all(long rounds)
{
    for (volatile long round = 0; round < rounds; round++)
        if (!setjmp(start))
            descend(3);
}

int main(int argc, char **argv)
{
    catch_all(atol(argv[1]) * 10000);
    return 0;
}
