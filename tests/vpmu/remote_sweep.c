/* Writes an array on CPU 0, then reads it from CPU 1. It is twice the size of the modelled L3. */
#include <sched.h>

#define WORDS        (1L << 20)
#define WORDS_A_LINE 8

volatile long array[WORDS];

static int move_to(int cpu)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    return sched_setaffinity(0, sizeof(set), &set);
}

static __attribute__((noinline)) void write_array(void)
{
    for (long i = 0; i < WORDS; i += WORDS_A_LINE)
        array[i] = i;
}

static __attribute__((noinline)) void read_array(void)
{
    for (long i = 0; i < WORDS; i += WORDS_A_LINE)
        (void)array[i];
}

int main(void)
{
    if (move_to(0) != 0)
        return 1;
    write_array();
    if (move_to(1) != 0)
        return 1;
    for (int pass = 0; pass < 12; pass++)
        read_array();
    return 0;
}
