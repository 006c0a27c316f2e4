/* One function that fits no instruction cache or first-level TLB, and one that fits in a line. */

#define ROUNDS 200

__attribute__((noinline)) static void long_stretch(void)
{
    /* One jump in each of 512 pages, all in the same set of the cache. */
    __asm__ volatile(".rept 512\n jmp 1f\n .balign 4096\n 1:\n .endr");
}

__attribute__((noinline)) static void short_loop(void)
{
    long turns = 512;

    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns));
}

int main(void)
{
    for (int round = 0; round < ROUNDS; round++)
        long_stretch();
    for (int round = 0; round < ROUNDS; round++)
        short_loop();
    return 0;
}
