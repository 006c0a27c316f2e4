/* Mapping, protecting, moving and discarding memory. */

#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/workloads/observe.h"

#define PAGE       4096L
#define MIB        (1L << 20)
#define READ_WRITE (PROT_READ | PROT_WRITE)

static sigjmp_buf recovery;

static void recover(int number, siginfo_t *info, void *context)
{
    (void)context;
    siglongjmp(recovery, 100 * number + info->si_code);
}

/* 0, or the signal and its code. */
static int write_fault(volatile char *address)
{
    int fault = sigsetjmp(recovery, 1);

    if (!fault)
        *address = 1;
    return fault;
}

static char *map(void *at, long size, int protection, int flags)
{
    return mmap(at, (size_t)size, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

static void protection(void)
{
    char *pages = map(NULL, 4 * PAGE, READ_WRITE, 0);

    memset(pages, 7, 4 * PAGE);
    SHOW(mprotect(pages + PAGE, PAGE, PROT_NONE));
    SHOW(munmap(pages + 2 * PAGE, PAGE));
    for (int page = 0; page < 4; page++)
        SHOW(write_fault(pages + page * PAGE));
    SHOW(mprotect(pages, 4 * PAGE, PROT_READ));
    SHOW(mprotect(pages + PAGE, PAGE, PROT_READ));
    SHOW(pages[PAGE]);
    SHOW(mprotect(pages + 1, PAGE, PROT_READ));
    SHOW(map(pages, PAGE, READ_WRITE, MAP_FIXED_NOREPLACE));
    SHOW(map(pages, PAGE, READ_WRITE, MAP_FIXED) == pages);
    SHOW(pages[1]);
    SHOW(map(NULL, 0, READ_WRITE, 0));
    SHOW(map(NULL, 1L << 60, READ_WRITE, 0));
    SHOW(write_fault((char *)0xffffffff80000000));
    SHOW(write_fault((char *)0x8000000000000000));
}

static void remapping(void)
{
    char *block = map(NULL, 9 * MIB, READ_WRITE, 0);

    for (long i = 0; i < 8 * MIB; i += PAGE)
        block[i] = (char)(i / PAGE);
    SHOW(mprotect(block + 8 * MIB, MIB, PROT_NONE));
    SHOW(mremap(block, 8 * MIB, 16 * MIB, 0));

    char *moved = mremap(block, 8 * MIB, 64 * MIB + PAGE, MREMAP_MAYMOVE);
    SHOW(moved[5 * MIB + 3 * PAGE]);
    SHOW(moved[60 * MIB]);
    SHOW(write_fault(block));
    SHOW(mremap(moved, 64 * MIB + PAGE, 3 * MIB, 0) == moved);
    SHOW(write_fault(moved + 3 * MIB));
    SHOW(madvise(moved + 2 * PAGE, PAGE, MADV_DONTNEED));
    SHOW(moved[PAGE] * 100 + moved[2 * PAGE] * 10 + moved[3 * PAGE]);
    SHOW(madvise(moved, 4 * MIB, MADV_DONTNEED));
}

static void files(void)
{
    int file = memfd_create("short", 0);

    SHOW(write(file, "x", 1));

    char *pages = mmap(NULL, 2 * PAGE, READ_WRITE, MAP_PRIVATE, file, 0);
    SHOW(write_fault(pages));
    SHOW(write_fault(pages + PAGE));
    SHOW(madvise(pages, PAGE, MADV_DONTNEED));
    SHOW(pages[0]);
    SHOW(ftruncate(file, 0));
    SHOW(write_fault(pages));
}

/* Whether it reaches the limit is Linux's setting. Either way, it can go on. */
static void many_mappings(void)
{
    long size = 70000 * PAGE;
    char *pages = map(NULL, size, PROT_NONE, MAP_NORESERVE);

    for (long at = PAGE; at < size && !mprotect(pages + at, PAGE, PROT_READ);)
        at += 2 * PAGE;
    SHOW(munmap(pages + PAGE, PAGE));
    SHOW(munmap(pages, size));
    SHOW(write_fault(map(NULL, PAGE, READ_WRITE, 0)));
}

/* Far more than the machine has, reserved at once and then used and freed piece by piece. */
static void large_sizes(void)
{
    char *reserved = map(NULL, 1L << 42, PROT_NONE, MAP_NORESERVE);
    long sum = 0;

    SHOW(mprotect(reserved + (1L << 41), PAGE, READ_WRITE));
    SHOW(write_fault(reserved + (1L << 41)));
    SHOW(munmap(reserved, 1L << 42));
    for (int round = 0; round < 40; round++) {
        char *block = map(NULL, 8 * MIB, READ_WRITE, 0);

        for (long i = 0; i < 8 * MIB; i += PAGE)
            sum += ++block[i];
        munmap(block, 8 * MIB);
    }
    SHOW(sum);
}

static long descend(long depth)
{
    volatile char frame[64 * 1024];

    frame[0] = 1;
    return depth ? descend(depth - 1) + frame[0] : 0;
}

static void heap_and_stack(void)
{
    struct rlimit limit;
    char *end = sbrk(0);

    SHOW(sbrk(MIB) == end);
    SHOW(write_fault(end + MIB - 1));
    SHOW(sbrk(-MIB) == end + MIB);
    SHOW(write_fault(end + MIB - 1));
    getrlimit(RLIMIT_STACK, &limit);
    limit.rlim_cur = 32 * MIB;
    SHOW(setrlimit(RLIMIT_STACK, &limit));
    SHOW(descend(256));
}

int main(void)
{
    struct sigaction action = {.sa_sigaction = recover, .sa_flags = SA_SIGINFO};

    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
    protection();
    remapping();
    files();
    large_sizes();
    heap_and_stack();
    many_mappings();
    return 0;
}
