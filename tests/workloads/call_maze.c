/*
 * Sorts and formats some numbers, and walks a maze of functions that call each other by chance, so
 * that nearly every stack is new. Arguments: numbers, steps.
 */
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))
#define DEEPEST  40

static unsigned long state = 1;
static long steps_left;

static NOINLINE unsigned chance(void)
{
    state = state * 6364136223846793005 + 1;
    return state >> 40;
}

static void north(int depth);
static void south(int depth);
static void west(int depth);

#define ROOM(name)                                                                                 \
    static NOINLINE void name(int depth)                                                           \
    {                                                                                              \
        static void (*const doors[])(int) = {north, south, west};                                  \
                                                                                                   \
        for (int i = 0; i < 2 && depth < DEEPEST && steps_left > 0; i++) {                         \
            steps_left--;                                                                          \
            doors[chance() % 3](depth + 1);                                                        \
        }                                                                                          \
        state += __LINE__;                                                                         \
    }

ROOM(north)
ROOM(south)
ROOM(west)

static int compare(const void *one, const void *other)
{
    return *(const int *)one - *(const int *)other;
}

static NOINLINE void sort_and_format(size_t count)
{
    int numbers[count];
    char text[64];

    for (size_t i = 0; i < count; i++)
        numbers[i] = (int)chance();
    qsort(numbers, count, sizeof(*numbers), compare);
    for (size_t i = 0; i < count; i++)
        state += (unsigned)snprintf(text, sizeof(text), "%d %#zx", numbers[i], i);
}

int main(int count, char **words)
{
    if (count < 3)
        return 1;
    sort_and_format(strtoul(words[1], NULL, 10));
    steps_left = atol(words[2]);
    north(0);
    return 0;
}
