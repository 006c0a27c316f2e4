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

__attribute__((noipa)) static volatile long *OWN(make)(void)
{
    volatile long *block = calloc(LENGTH, sizeof(long));

    block[0] = 1;
    return block;
}

__attribute__((noipa)) static void OWN(work)(volatile long *block)
{
    for (int i = 0; i < LENGTH; i++)
        OWN(table)[i] += block[i];
}

__attribute__((noipa)) static void OWN(crash)(volatile long *nowhere)
{
    *nowhere = 1;
}

int main(int count, char **words)
{
    volatile long *block = OWN(make)();
    const char *then = count > 2 ? words[2] : "";

    if (!strcmp(then, "fork") && fork())
        return wait(NULL) < 0;
    for (long rounds = atol(words[1]); rounds; rounds--)
        OWN(work)(block);
    if (!strcmp(then, "crash"))
        OWN(crash)(NULL);
    return 0;
}
