/* A buddy allocator for each node. Free blocks hold their own list links. */

#include "core/memory/pages.h"

#include "arch/spinlock.h"
#include "core/base/panic.h"
#include "drivers/acpi.h"
#include "lib/list.h"
#include "lib/string.h"

#define ORDERS         19
#define LOWEST_ADDRESS MIB /* firmware likes to scribble below */

_Static_assert(PAGE_SIZE << (ORDERS - 1) == MAX_ALLOCATION, "the largest block");

enum page_state {
    PAGE_FOREIGN, /* not ours, or inside a free block */
    PAGE_FREE_BLOCK,
    PAGE_OF_JOB,
    PAGE_LASTING,
};

struct page {
    u32 references;
    u8 state, order, node, label;
};

/* linker.ld */
extern char job_state_start[], job_state_end[];

static struct spinlock lock;
static struct page *pages;
static u64 page_count, total_pages, free_pages;
static struct list free_blocks[MAX_NODES][ORDERS];

static struct list_link *link_in(u64 number)
{
    return direct_map(number * PAGE_SIZE);
}

static void list_block(u64 number, unsigned order, unsigned node)
{
    struct list *list = &free_blocks[node][order];

    pages[number] = (struct page){.state = PAGE_FREE_BLOCK, .order = (u8)order, .node = (u8)node};
    list_insert(list, link_in(number), list->first);
}

static void unlist_block(u64 number)
{
    list_remove(link_in(number));
    pages[number].state = PAGE_FOREIGN;
}

static void free_block(u64 number, unsigned order, unsigned node)
{
    free_pages += BIT(order);
    pages[number].state = PAGE_FOREIGN;
    for (; order < ORDERS - 1; order++) {
        u64 buddy = number ^ BIT(order);

        if (buddy >= page_count || pages[buddy].state != PAGE_FREE_BLOCK ||
            pages[buddy].order != order || pages[buddy].node != node)
            break;
        unlist_block(buddy);
        number &= ~BIT(order);
    }
    list_block(number, order, node);
}

static void free_range(u64 number, u64 end, unsigned node)
{
    while (number < end) {
        unsigned order = MIN((unsigned)__builtin_ctzll(number), ORDERS - 1);

        while (BIT(order) > end - number)
            order--;
        free_block(number, order, node);
        number += BIT(order);
    }
}

/* Also lowers `end` to where the answer may change. */
static unsigned node_at(u64 address, u64 *end)
{
    unsigned node = 0;

    for (size_t i = 0; i < acpi_machine.memory_count; i++) {
        u64 first = align_down(acpi_machine.memory[i].start, PAGE_SIZE);
        u64 last = align_down(acpi_machine.memory[i].end, PAGE_SIZE);

        if (address < first) {
            *end = MIN(*end, first);
        } else if (address < last) {
            *end = MIN(*end, last);
            node = acpi_machine.memory[i].node;
        }
    }
    return node;
}

static void add_memory(u64 start, u64 end)
{
    for (start = MAX(start, LOWEST_ADDRESS); start < end;) {
        u64 part_end = end;
        unsigned node = node_at(start, &part_end);

        free_range(start / PAGE_SIZE, part_end / PAGE_SIZE, node);
        start = part_end;
    }
}

void pages_init(const struct boot_info *boot)
{
    const struct boot_range *end = boot->ranges + boot->range_count, *home = NULL;

    for (const struct boot_range *range = boot->ranges; range < end; range++) {
        if (range->kind != BOOT_MEMORY_FREE)
            continue;
        page_count = range->end / PAGE_SIZE;
        if (!home || range->end - range->start > home->end - home->start)
            home = range;
    }

    u64 table_size = align_up(page_count * sizeof(*pages), PAGE_SIZE);
    if (!home || home->end - home->start < table_size)
        panic("the firmware left no room for the table of pages");
    pages = memset(direct_map(home->end - table_size), 0, table_size);

    for (const struct boot_range *range = boot->ranges; range < end; range++) {
        if (range->kind == BOOT_MEMORY_FREE)
            add_memory(range->start, range->end - (range == home ? table_size : 0));
    }
    total_pages = free_pages;
}

static u64 take_from_node(u64 count, enum page_state state, unsigned node)
{
    unsigned order = count == 1 ? 0 : 64 - (unsigned)__builtin_clzll(count - 1);

    while (order < ORDERS && !free_blocks[node][order].first)
        order++;
    if (order >= ORDERS)
        return 0;

    u64 number = physical_address(free_blocks[node][order].first) / PAGE_SIZE;
    unlist_block(number);
    free_pages -= BIT(order);
    for (u64 i = 0; i < count; i++)
        pages[number + i] = (struct page){.references = 1, .state = (u8)state, .node = (u8)node};
    free_range(number + count, number + BIT(order), node);
    return number * PAGE_SIZE;
}

u64 pages_take(u64 size, enum page_use use, unsigned node)
{
    u64 count = (size + PAGE_SIZE - 1) / PAGE_SIZE, address = 0;
    u64 reserve = use == PAGES_FOR_PROGRAM ? KERNEL_RESERVE / PAGE_SIZE : 0;

    if (!size || size > MAX_ALLOCATION)
        return 0;
    spin_lock(&lock);
    for (size_t i = 0; !address && i < acpi_machine.node_count && free_pages >= count + reserve;
         i++)
        address = take_from_node(count, use == PAGES_LASTING ? PAGE_LASTING : PAGE_OF_JOB,
                                 (unsigned)((node + i) % acpi_machine.node_count));
    spin_unlock(&lock);
    return address;
}

void *pages_alloc(u64 size, enum page_use use, unsigned node)
{
    u64 address = pages_take(size, use, node);

    return address ? memset(direct_map(address), 0, align_up(size, PAGE_SIZE)) : NULL;
}

static struct page *allocated_page(u64 address)
{
    u64 number = address / PAGE_SIZE;

    return number < page_count && pages[number].state >= PAGE_OF_JOB ? &pages[number] : NULL;
}

void page_hold(u64 address)
{
    struct page *page = allocated_page(address);

    if (page)
        __atomic_add_fetch(&page->references, 1, __ATOMIC_RELAXED);
}

void pages_release(u64 first, u64 size)
{
    spin_lock(&lock);
    for (u64 address = first; address < first + size; address += PAGE_SIZE) {
        struct page *page = allocated_page(address);

        if (page && __atomic_sub_fetch(&page->references, 1, __ATOMIC_RELAXED) == 0)
            free_block(address / PAGE_SIZE, 0, page->node);
    }
    spin_unlock(&lock);
}

void pages_free(void *memory, u64 size)
{
    if (memory)
        pages_release(physical_address(memory), size);
}

bool page_is_exclusive(u64 address)
{
    const struct page *page = allocated_page(address);

    return page && page->references == 1;
}

unsigned page_node(u64 address)
{
    const struct page *page = allocated_page(address);

    return page ? page->node : 0;
}

u8 *page_label(u64 address)
{
    return &pages[address / PAGE_SIZE].label;
}

u64 pages_total_bytes(void)
{
    return total_pages * PAGE_SIZE;
}

u64 pages_free_bytes(void)
{
    return free_pages * PAGE_SIZE;
}

void pages_end_job(void)
{
    for (u64 number = 0; number < page_count;) {
        struct page page = pages[number];

        if (page.state == PAGE_OF_JOB)
            free_block(number, 0, page.node);
        number += page.state == PAGE_FREE_BLOCK ? BIT(page.order) : 1;
    }
    memset(job_state_start, 0, (u64)job_state_end - (u64)job_state_start);
}
