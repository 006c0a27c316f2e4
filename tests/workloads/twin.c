/*
 * Built twice, with -no-pie and -DSIDE=left or right, it gives two programs whose code and data lie
 * at the same addresses under different names. Usage: twin ROUNDS [fork|crash]
 */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define JOIN(side, name)   side##_##name
#define EXPAND(side, name) JOIN(side, name)
#define OWN(name)          EXPAND(SIDE, name)

#define LENGTH 1024

volatile long OWN(table)[LENGTH];

__attribute__((noinline)) volatile long *OWN(make)(void)
{
    volatile long *block = calloc(LENGTH, sizeof(long));

    block[0] = 1;
    return block;
}

__attribute__((noinline)) void OWN(work)(volatile long *block)
{
    for (int i = 0; i < LENGTH; i++)
        OWN(table)[i] += block[i];
}

__attribute__((noinline)) void OWN(crash)(volatile long *nowhere)
{
    *nowhere = 1; /* NOLINT: crashing is the point */
}

int main(int count, char **words)
{
    static volatile long *block;
    const char *then = count > 2 ? words[2] : "";

    block = OWN(make)();
    if (!strcmp(then, "fork") && fork())
        return wait(NULL) < 0;
    for (long rounds = atol(words[1]); rounds; rounds--)
        OWN(work)(block);
    if (!strcmp(then, "crash"))
        OWN(crash)(NULL);
    return 0;
}
