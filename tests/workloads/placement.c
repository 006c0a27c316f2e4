/* Prints the nodes of four pages under each way of placing them. It wants two CPUs on two nodes. */
#include <linux/mempolicy.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/workloads/pinned.h"

#define PAGE  4096
#define BYTES (4 * PAGE)

static char *fresh(void)
{
    return mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static char *bound(char *pages, int mode, unsigned long nodes, int flags)
{
    if (syscall(SYS_mbind, pages, BYTES, mode, &nodes, 64, flags))
        abort();
    return pages;
}

static void set_policy(int mode, unsigned long nodes)
{
    if (syscall(SYS_set_mempolicy, mode, &nodes, 64))
        abort();
}

static char *touched(char *pages)
{
    return memset(pages, 7, BYTES);
}

static void show(const char *how, char *pages)
{
    printf("%s ", how);
    for (char *page = pages; page < pages + BYTES; page += PAGE) {
        int node = -1;

        syscall(SYS_get_mempolicy, &node, NULL, 0, page, MPOL_F_NODE | MPOL_F_ADDR);
        printf("%d", page[PAGE - 1] == 7 ? node : -1);
    }
    putchar('\n');
}

static void inherit(long cpu)
{
    if (cpu == 0)
        show("inherited", touched(fresh()));
}

static void move_all(char *pages, int node)
{
    void *addresses[] = {pages, pages + PAGE, pages + 2 * PAGE, pages + 3 * PAGE};
    int nodes[] = {node, node, node, node}, before[4] = {0}, after[4] = {0};

    syscall(SYS_move_pages, 0, 4, addresses, NULL, before, 0);
    syscall(SYS_move_pages, 0, 3, addresses, nodes, after, MPOL_MF_MOVE);
    printf("status %d%d\n", before[0], after[0]);
}

int main(void)
{
    unsigned cpu, node;
    char *pages;

    for (int wanted = 1; wanted >= 0; wanted--) {
        pin_to(wanted);
        getcpu(&cpu, &node);
        printf("getcpu%d %u%u\n", wanted, cpu, node);
        show(wanted ? "touch1" : "touch0", touched(fresh()));
    }
    show("bind", touched(bound(fresh(), MPOL_BIND, 2, 0)));
    show("interleave", touched(bound(fresh(), MPOL_INTERLEAVE, 3, 0)));
    show("bind_late", bound(touched(fresh()), MPOL_BIND, 2, 0));
    show("bind_move", bound(touched(fresh()), MPOL_BIND, 2, MPOL_MF_MOVE));
    move_all(pages = touched(fresh()), 1);
    show("move_pages", pages);

    set_policy(MPOL_PREFERRED, 2);
    show("preferred", touched(fresh()));
    show("local", touched(bound(fresh(), MPOL_LOCAL, 0, 0)));
    on_both_cpus(inherit);
    set_policy(MPOL_DEFAULT, 0);
    show("default", touched(fresh()));

    unsigned long absent = 4;
    printf("absent %ld\n", syscall(SYS_mbind, fresh(), BYTES, MPOL_BIND, &absent, 64, 0));
    return 0;
}
