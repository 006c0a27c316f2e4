/* A loop of eight instructions, which loads `often` three times and `seldom` once. */
#include <stdlib.h>

long often[8], seldom[8];

int main(int count, char **arguments)
{
    long turns = count > 1 ? atol(arguments[1]) : 1;

    __asm__ volatile("1: mov (%1), %%rax\n"
                     "mov 8(%1), %%rax\n"
                     "mov 16(%1), %%rax\n"
                     "mov (%2), %%rax\n"
                     "nop\n"
                     "nop\n"
                     "dec %0\n"
                     "jnz 1b"
                     : "+r"(turns)
                     : "r"(often), "r"(seldom)
                     : "rax", "memory");
    return 0;
}
