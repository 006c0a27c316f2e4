/*
 * Four clerks post entries to one ledger, and more clerks would not be faster: docs/examples.md
 * finds out why. With the argument "fixed" it takes the cure.
 */
#define _GNU_SOURCE /* for the names of threads */

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define CLERK_COUNT  4
#define ENTRIES_EACH 25
#define ROUNDS       50000
#define STORAGE_NS   10000000

#define NOINLINE __attribute__((noinline))

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned long balance;
static bool is_fixed;

static NOINLINE unsigned long compute(unsigned long amount)
{
    for (int i = 0; i < ROUNDS; i++)
        amount = amount * 6364136223846793005 + 1;
    return amount >> 54;
}

/* Stands for a write to slow storage. Each clerk has a journal of its own. */
static NOINLINE void write_journal(void)
{
    nanosleep(&(struct timespec){.tv_nsec = STORAGE_NS}, NULL);
}

static NOINLINE void post(unsigned long amount)
{
    if (is_fixed)
        write_journal();
    pthread_mutex_lock(&ledger_lock);
    if (!is_fixed)
        write_journal();
    balance += amount;
    pthread_mutex_unlock(&ledger_lock);
}

static void *clerk(void *unused)
{
    pthread_setname_np(pthread_self(), "clerk");
    for (unsigned long entry = 0; entry < ENTRIES_EACH; entry++)
        post(compute(entry));
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t clerks[CLERK_COUNT];

    is_fixed = argc > 1 && !strcmp(argv[1], "fixed");
    for (int i = 0; i < CLERK_COUNT; i++) {
        if (pthread_create(&clerks[i], NULL, clerk, NULL))
            return 1;
    }
    for (int i = 0; i < CLERK_COUNT; i++)
        pthread_join(clerks[i], NULL);
    printf("the balance is %lu\n", balance);
    return 0;
}
