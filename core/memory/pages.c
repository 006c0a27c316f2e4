/* A buddy allocator for each node. Free blocks hold their own list links. */

#include "core/memory/pages.h"

#include "arch/spinlock.h"
#include "core/base/panic.h"
#include "drivers/acpi.h"
#include "lib/list.h"
#include "lib/string.h"

#define ORDERS         19
#define SECTION_PAGES  BIT(ORDERS - 1) /* so that buddies share a section */
#define LOWEST_ADDRESS MIB             /* firmware likes to scribble below */

_Static_assert(PAGE_SIZE << (ORDERS - 1) == MAX_ALLOCATION, "the largest block");

enum page_state {
    PAGE_FOREIGN, /* not ours, or inside a free block */
    PAGE_FREE_BLOCK,
    PAGE_OF_JOB,
    PAGE_LASTING,
};

struct page {
    u32 references;
    u8 state, node;
    union {
        u8 order; /* of a free block */
        struct page_label label;
    };
};

/* linker.ld */
extern char job_state_start[], job_state_end[];

static struct spinlock lock;
static struct page **sections; /* NULL for one with no RAM: a map may have holes of terabytes */
static u64 page_count, total_pages, free_pages;
static struct list free_blocks[MAX_NODES][ORDERS];

static struct page *page_at(u64 number)
{
    return &sections[number / SECTION_PAGES][number % SECTION_PAGES];
}

static struct list_link *link_in(u64 number)
{
    return direct_map(number * PAGE_SIZE);
}

static void list_block(u64 number, unsigned order, unsigned node)
{
    struct list *list = &free_blocks[node][order];

    *page_at(number) =
        (struct page){.state = PAGE_FREE_BLOCK, .order = (u8)order, .node = (u8)node};
    list_insert(list, link_in(number), list->first);
}

static void unlist_block(u64 number)
{
    list_remove(link_in(number));
    page_at(number)->state = PAGE_FOREIGN;
}

static void free_block(u64 number, unsigned order, unsigned node)
{
    free_pages += BIT(order);
    page_at(number)->state = PAGE_FOREIGN;
    for (; order < ORDERS - 1; order++) {
        u64 buddy = number ^ BIT(order);

        if (buddy >= page_count || page_at(buddy)->state != PAGE_FREE_BLOCK ||
            page_at(buddy)->order != order || page_at(buddy)->node != node)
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

static bool section_has_ram(const struct boot_info *boot, u64 first)
{
    for (size_t i = 0; i < boot->range_count; i++) {
        const struct boot_range *range = &boot->ranges[i];

        if (range->kind == BOOT_MEMORY_FREE && range->end / PAGE_SIZE > first &&
            range->start / PAGE_SIZE < first + SECTION_PAGES)
            return true;
    }
    return false;
}

static void *take_from_end(const struct boot_range *home, u64 *taken, u64 size)
{
    *taken += align_up(size, PAGE_SIZE);
    if (!home || home->end - home->start < *taken)
        panic("the firmware left no room for the table of pages");
    return memset(direct_map(home->end - *taken), 0, size);
}

/* Returns how much it took from the end of `home`. */
static u64 build_sections(const struct boot_info *boot, const struct boot_range *home)
{
    u64 taken = 0;

    sections = take_from_end(home, &taken, (page_count / SECTION_PAGES + 1) * sizeof(void *));
    for (u64 first = 0; first < page_count; first += SECTION_PAGES) {
        u64 size = MIN(SECTION_PAGES, page_count - first) * sizeof(struct page);

        if (section_has_ram(boot, first))
            sections[first / SECTION_PAGES] = take_from_end(home, &taken, size);
    }
    return taken;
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

    u64 table_size = build_sections(boot, home);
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
        *page_at(number + i) = (struct page){.references = 1, .state = (u8)state, .node = (u8)node};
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

    if (number >= page_count || !sections[number / SECTION_PAGES])
        return NULL;
    return page_at(number)->state >= PAGE_OF_JOB ? page_at(number) : NULL;
}

void pages_hold(u64 first, u64 size)
{
    for (u64 address = first; address < first + size; address += PAGE_SIZE) {
        struct page *page = allocated_page(address);

        if (page)
            __atomic_add_fetch(&page->references, 1, __ATOMIC_RELAXED);
    }
}

static __attribute__((noinline)) void free_page(u64 number)
{
    spin_lock(&lock);
    free_block(number, 0, page_at(number)->node);
    spin_unlock(&lock);
}

void pages_release(u64 first, u64 size)
{
    for (u64 address = first; address < first + size; address += PAGE_SIZE) {
        struct page *page = allocated_page(address);

        if (page && __atomic_sub_fetch(&page->references, 1, __ATOMIC_ACQ_REL) == 0)
            free_page(address / PAGE_SIZE);
    }
}

void pages_free(void *memory, u64 size)
{
    if (memory)
        pages_release(physical_address(memory), size);
}

bool pages_are_exclusive(u64 first, u64 size)
{
    for (u64 address = first; address < first + size; address += PAGE_SIZE) {
        const struct page *page = allocated_page(address);

        if (!page || page->references != 1)
            return false;
    }
    return true;
}

unsigned page_node(u64 address)
{
    const struct page *page = allocated_page(address);

    return page ? page->node : 0;
}

struct page_label *page_label(u64 address)
{
    return &page_at(address / PAGE_SIZE)->label;
}

u64 pages_total_bytes(void)
{
    return total_pages * PAGE_SIZE;
}

u64 pages_free_bytes(void)
{
    return free_pages * PAGE_SIZE;
}

u64 pages_end_job(void)
{
    u64 free_before = pages_free_bytes();

    for (u64 number = 0; number < page_count;) {
        if (!sections[number / SECTION_PAGES]) {
            number += SECTION_PAGES;
            continue;
        }

        struct page page = *page_at(number);

        if (page.state == PAGE_OF_JOB)
            free_block(number, 0, page.node);
        number += page.state == PAGE_FREE_BLOCK ? BIT(page.order) : 1;
    }
    memset(job_state_start, 0, (u64)job_state_end - (u64)job_state_start);
    return pages_free_bytes() - free_before;
}
