/*
 * Takes one block from each of an allocator's entry points, and writes to all of them. Block n has
 * n * UNIT bytes. MIMALLOC, JEMALLOC or TCMALLOC says whose entry points.
 */
#include <stdlib.h>

#define UNIT ((size_t)1024)

static void *volatile result;

#define SITE(name, call)                                                                           \
    static __attribute__((noinline)) void *name(void)                                              \
    {                                                                                              \
        result = (call);                                                                           \
        return result;                                                                             \
    }

SITE(by_malloc, malloc(UNIT))
SITE(by_reallocarray, reallocarray(malloc(1), 2, UNIT))

#if defined(MIMALLOC)
#include <mimalloc.h>
SITE(by_third, mi_zalloc(3 * UNIT))
SITE(by_fourth, mi_heap_calloc(mi_heap_new(), 4, UNIT))
SITE(by_fifth, mi_heap_realloc(mi_heap_get_default(), malloc(1), 5 * UNIT))
SITE(by_sixth, mi_malloc_aligned(6 * UNIT, 256))
#elif defined(JEMALLOC)
#include <jemalloc/jemalloc.h>
SITE(by_third, mallocx(3 * UNIT, 0))
SITE(by_fourth, mallocx(4 * UNIT, MALLOCX_ZERO))
SITE(by_fifth, rallocx(malloc(1), 5 * UNIT, 0))
SITE(by_sixth, aligned_alloc(256, 6 * UNIT))
#else
void *tc_malloc_skip_new_handler(size_t size), *tc_calloc(size_t count, size_t size);
void *tc_realloc(void *block, size_t size), *tc_newarray(size_t size);
SITE(by_third, tc_malloc_skip_new_handler(3 * UNIT))
SITE(by_fourth, tc_calloc(4, UNIT))
SITE(by_fifth, tc_realloc(malloc(1), 5 * UNIT))
SITE(by_sixth, tc_newarray(6 * UNIT))
#endif

int main(void)
{
    static volatile char *blocks[6];
    size_t count = 0;

    blocks[count++] = by_malloc();
    blocks[count++] = by_reallocarray();
    blocks[count++] = by_third();
    blocks[count++] = by_fourth();
    blocks[count++] = by_fifth();
    blocks[count++] = by_sixth();
    for (size_t turn = 0; turn < 600000; turn++)
        blocks[turn % count][turn % UNIT] = 1;
    return 0;
}
