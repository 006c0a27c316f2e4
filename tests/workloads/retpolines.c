/* Makes each kind of indirect branch a known number of times, for compilers to hide in thunks. */
#include <signal.h>

#define NOINLINE __attribute__((noinline))
#define ROUNDS   100

static volatile long sink;

NOINLINE void target(void)
{
    sink++;
}

static void (*volatile pointer)(void) = target;

NOINLINE void dispatch(void)
{
    for (int i = 0; i < ROUNDS; i++)
        pointer();
    sink++;
}

NOINLINE void forward(void)
{
    pointer();
}

NOINLINE void interpret(void)
{
    static void *volatile labels[] = {&&again, &&done};
    int left = ROUNDS;

again:
    sink++;
    goto *labels[!--left];
done:
    sink++;
}

NOINLINE void descend(int levels)
{
    static void (*volatile self)(int) = descend;

    if (levels > 1)
        self(levels - 1);
    sink++;
}

NOINLINE void handle(int number)
{
    sink += number;
}

NOINLINE void last(void)
{
    sink--;
}

int main(void)
{
    dispatch();
    forward();
    interpret();
    descend(5);
    signal(SIGUSR1, handle);
    raise(SIGUSR1);
    last();
    return !sink;
}
