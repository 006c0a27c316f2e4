#include "core/memory/kernel_map.h"

#include "arch/instructions.h"
#include "arch/processor.h"
#include "core/base/panic.h"
#include "core/memory/pages.h"

#define KERNEL_PAGE    (PTE_PRESENT | PTE_GLOBAL | PTE_ACCESSED | PTE_DIRTY)
#define PHYSICAL_LIMIT (PTE_ADDRESS + PAGE_SIZE)

/* The root's entry below the kernel's. Each GiB of it is a slot that shows one physical GiB. */
#define DEVICE_MAP_BASE 0xffffff0000000000
#define DEVICE_SLOTS    TABLE_ENTRIES

/* linker.ld */
extern const char kernel_text_start[], kernel_rodata_start[], kernel_data_start[], kernel_end[];

static u64 loader_mapped_size, root_for_cr3;
static u64 slot_shows[DEVICE_SLOTS]; /* a physical address */
static size_t slots_used;

static u64 new_table(void)
{
    void *table = pages_alloc(PAGE_SIZE, PAGES_LASTING, 0);

    return table ? physical_address(table) : 0;
}

static enum page_level largest_page(u64 address, u64 physical, u64 size, enum page_level limit)
{
    enum page_level level = MIN(limit, cpu_features.gigabyte_pages ? LEVEL_1G : LEVEL_2M);

    while (level != LEVEL_4K &&
           (level_span(level) > size || (address | physical) % level_span(level)))
        level--;
    return level;
}

static bool map_range(u64 address, u64 physical, u64 size, u64 flags)
{
    for (u64 done = 0; done < size;) {
        enum page_level level;
        u64 at = address + done;

        if (!*paging_find(kernel_root, at, &level)) {
            level = largest_page(at, physical + done, size - done, level);

            u64 *entry = paging_make(kernel_root, at, level, new_table);
            if (!entry)
                return false;
            *entry = (physical + done) | KERNEL_PAGE | flags | (level ? PTE_HUGE : 0);
        }
        done += level_span(level) - at % level_span(level);
    }
    return true;
}

static bool map_kernel_part(const struct boot_info *boot, const char *start, const char *end,
                            u64 flags)
{
    return map_range((u64)start, boot->kernel + ((u64)start - KERNEL_BASE), (u64)end - (u64)start,
                     flags);
}

static bool map_kernel_and_ram(const struct boot_info *boot)
{
    u64 data = PTE_WRITABLE | paging_no_execute();
    bool ok = map_kernel_part(boot, kernel_text_start, kernel_rodata_start, 0) &&
              map_kernel_part(boot, kernel_rodata_start, kernel_data_start, paging_no_execute()) &&
              map_kernel_part(boot, kernel_data_start, kernel_end, data);

    /* Only RAM: a cacheable mapping of a device invites speculative reads of it. */
    for (size_t i = 0; ok && i < boot->range_count; i++) {
        const struct boot_range *range = &boot->ranges[i];

        if (range->kind != BOOT_MEMORY_RESERVED)
            ok = map_range(DIRECT_MAP_BASE + range->start, range->start, range->end - range->start,
                           data);
    }
    return ok;
}

void kernel_map_adopt(const struct boot_info *boot)
{
    loader_mapped_size = boot->mapped_size;
}

void kernel_map_init(const struct boot_info *boot)
{
    kernel_root = pages_alloc(paging_root_size(), PAGES_LASTING, 0);
    if (!kernel_root || !map_kernel_and_ram(boot) ||
        !paging_make(kernel_root, DEVICE_MAP_BASE, LEVEL_1G, new_table))
        panic("no memory for the kernel's page tables");
    root_for_cr3 = paging_complete_root(kernel_root);
    kernel_map_load();
}

void kernel_map_load(void)
{
    u64 cr4 = read_cr4();

    /* Switching global pages off and on flushes any that the firmware left in the TLB. */
    write_cr4(cr4 & ~CR4_GLOBAL_PAGES);
    write_cr3(root_for_cr3);
    write_cr4(cr4);
}

u64 kernel_map_cr3(void)
{
    return root_for_cr3;
}

static bool slots_show(size_t first, u64 physical, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (first + i >= slots_used || slot_shows[first + i] != physical + i * GIB)
            return false;
    }
    return true;
}

/* The same range always gets the same place. 0 if the slots have run out. */
static u64 place_in_device_map(u64 start, u64 end)
{
    u64 base = align_down(start, GIB);
    size_t count = (align_up(end, GIB) - base) / GIB, first = 0;

    while (first < slots_used && !slots_show(first, base, count))
        first++;
    if (count > DEVICE_SLOTS - first)
        return 0;
    for (; slots_used < first + count; slots_used++)
        slot_shows[slots_used] = base + (slots_used - first) * GIB;
    return DEVICE_MAP_BASE + first * GIB + (start - base);
}

static bool is_ram(u64 address)
{
    enum page_level level;

    return address < loader_mapped_size &&
           *paging_find(kernel_root, DIRECT_MAP_BASE + address, &level);
}

void *kernel_map_physical(u64 address, u64 size, enum caching caching)
{
    static const u64 attributes[] = {
        [CACHE_NORMAL] = 0,
        [CACHE_WRITE_COMBINE] = PTE_WRITE_COMBINE,
        [CACHE_NONE] = PTE_UNCACHED,
    };
    u64 limit = kernel_root ? PHYSICAL_LIMIT : loader_mapped_size;

    if (!address || address >= limit || size > limit - address)
        return NULL;
    if (!kernel_root)
        return direct_map(address);

    /* RAM stays where it is: two views of a page must not differ in their caching. */
    u64 start = align_down(address, PAGE_SIZE), end = align_up(address + size, PAGE_SIZE);
    u64 place = is_ram(start) ? DIRECT_MAP_BASE + start : place_in_device_map(start, end);
    u64 flags = PTE_WRITABLE | paging_no_execute() | attributes[caching];

    if (!place || !map_range(place, start, end - start, flags))
        return NULL;
    return (void *)(place + (address - start));
}
