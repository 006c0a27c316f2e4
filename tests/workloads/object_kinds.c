/*
 * One object of each kind and from each allocator, known by its size. The first two lie at one
 * address, one after the other: the first is only read and the second only written. So do the maps.
 */
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#define TURNS 100000

#define MAKER(name, call)                                                                          \
    static __attribute__((noinline)) void *name(void *old)                                         \
    {                                                                                              \
        void *volatile block = (call);                                                             \
        (void)old;                                                                                 \
        return block;                                                                              \
    }

#define ANONYMOUS(size) mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)

MAKER(first_tenant, malloc(1000))
MAKER(second_tenant, malloc(999))
MAKER(by_calloc, calloc(30, 70))
MAKER(by_realloc, realloc(old, 300000))
MAKER(by_memalign, memalign(256, 3000))
MAKER(by_posix_memalign, posix_memalign(&old, 128, 4000) ? NULL : old)
MAKER(first_map, ANONYMOUS(8192))
MAKER(second_map, ANONYMOUS(8192))

long in_data[100] = {1}, in_bss[50000];

__attribute__((noinline)) static void *load(volatile void *object)
{
    for (int turn = 0; turn < TURNS; turn++)
        (void)((volatile long *)object)[turn % 64];
    return (void *)object;
}

__attribute__((noinline)) static void *store(volatile void *object)
{
    for (int turn = 0; turn < TURNS; turn++)
        ((volatile long *)object)[turn % 64] = turn;
    return (void *)object;
}

static void *use_stack(void *unused)
{
    long local[64];

    store(local);
    return unused;
}

int main(void)
{
    void *block = load(first_tenant(NULL)), *map = load(first_map(NULL));
    unsigned long block_was = (unsigned long)block;
    pthread_t thread;

    free(block);
    munmap(map, 8192);
    if ((unsigned long)store(second_tenant(NULL)) != block_was || store(second_map(NULL)) != map)
        return 1;
    load(by_realloc(load(by_calloc(NULL))));
    load(by_memalign(NULL));
    load(by_posix_memalign(NULL));
    load(in_data);
    load(in_bss + 40000);
    for (int i = 0; i < 2; i++) {
        pthread_create(&thread, NULL, use_stack, NULL);
        pthread_join(thread, NULL);
    }
    return 0;
}
