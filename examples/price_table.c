/*
 * Looks up made-up orders in a table of prices, on the last of its CPUs. On a machine with two
 * nodes it waits for memory longer than it must: docs/memory-profiling.md finds out why. With the
 * argument "fixed" it takes the cure.
 */
#define _GNU_SOURCE /* for CPU affinity */

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ITEM_COUNT  (1 << 19)
#define ORDER_COUNT 1500000
#define SHOP_COUNT  256

#define NOINLINE __attribute__((noinline))

struct item {
    unsigned long price;
    char description[56];
};

static struct item *items;
static unsigned long takings[SHOP_COUNT];

static void run_on(long cpu)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    CPU_SET((size_t)cpu, &set);
    sched_setaffinity(0, sizeof(set), &set);
}

static NOINLINE void load_prices(void)
{
    items = malloc(ITEM_COUNT * sizeof(*items));
    if (!items)
        abort();
    for (unsigned long i = 0; i < ITEM_COUNT; i++)
        items[i].price = 100 + i % 900;
}

static void *serve_orders(void *cpu)
{
    unsigned long random = 1;

    run_on(*(long *)cpu);
    for (long order = 0; order < ORDER_COUNT; order++) {
        random = random * 6364136223846793005 + 1442695040888963407;
        takings[(random >> 20) % SHOP_COUNT] += items[(random >> 32) % ITEM_COUNT].price;
    }
    return NULL;
}

int main(int count, char **arguments)
{
    bool fixed = count > 1 && !strcmp(arguments[1], "fixed");
    long server_cpu = sysconf(_SC_NPROCESSORS_ONLN) - 1;
    pthread_t server;

    run_on(fixed ? server_cpu : 0);
    load_prices();
    if (pthread_create(&server, NULL, serve_orders, &server_cpu) || pthread_join(server, NULL))
        return EXIT_FAILURE;
    printf("the first shop took %lu\n", takings[0]);
    return EXIT_SUCCESS;
}
