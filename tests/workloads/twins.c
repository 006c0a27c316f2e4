/* Two functions with the same code, for a linker to fold. */
static volatile long sink;

static inline __attribute__((always_inline)) void in_left(long count)
{
    for (long i = 0; i < count; i++)
        sink += i;
}

__attribute__((noinline)) void left(long count)
{
    in_left(count);
}

static inline __attribute__((always_inline)) void in_right(long count)
{
    for (long i = 0; i < count; i++)
        sink += i;
}

__attribute__((noinline)) void right(long count)
{
    in_right(count);
}

int main(int count, char **words)
{
    (void)words;
    left(count);
    right(count);
    return 0;
}
