/* One function of 2 + NOPS instructions, under the name that the build gives it. */
#ifndef NAME
#define NAME alpha
#define NOPS 3
#endif

__attribute__((naked)) void NAME(void)
{
    __asm__(".rept %c0; nop; .endr; xor %%eax, %%eax; ret" : : "i"(NOPS));
}
