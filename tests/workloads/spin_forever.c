/* Spins until it is stopped. It prints a line first, and another after each million turns. */
#include <unistd.h>

static __attribute__((noinline)) void spin_a_while(void)
{
    for (volatile long turn = 0; turn < 1000000; turn++) {
    }
}

int main(void)
{
    while (write(STDOUT_FILENO, "spinning\n", sizeof("spinning\n") - 1) > 0)
        spin_a_while();
    return 1;
}
