#include "arch/paging.h"

#include "arch/instructions.h"
#include "arch/processor.h"

u64 *kernel_root;

size_t paging_root_size(void)
{
    return read_cr4() & CR4_FIVE_LEVELS ? 2 * PAGE_SIZE : PAGE_SIZE;
}

u64 paging_complete_root(u64 *root)
{
    u64 *fifth_level = root + TABLE_ENTRIES;

    if (paging_root_size() == PAGE_SIZE)
        return physical_address(root);
    fifth_level[0] = physical_address(root) | PTE_PRESENT | PTE_WRITABLE | PTE_USER;
    fifth_level[TABLE_ENTRIES - 1] = fifth_level[0] & ~PTE_USER;
    return physical_address(fifth_level);
}

static bool points_to_table(u64 entry, enum page_level level)
{
    return level != LEVEL_4K && (entry & (PTE_PRESENT | PTE_HUGE)) == PTE_PRESENT;
}

static u64 *entry_below(u64 entry, u64 address, enum page_level level)
{
    return (u64 *)direct_map(entry & PTE_ADDRESS) + level_index(address, level - 1);
}

u64 *paging_find(u64 *root, u64 address, enum page_level *level)
{
    u64 *entry = &root[level_index(address, LEVEL_ROOT)];
    enum page_level at = LEVEL_ROOT;

#pragma GCC unroll 3
    for (; at > LEVEL_4K; at--) {
        if (!points_to_table(*entry, at))
            break;
        entry = entry_below(*entry, address, at);
    }
    *level = at;
    return entry;
}

u64 *paging_make(u64 *root, u64 address, enum page_level level, u64 (*new_table)(void))
{
    u64 *entry = &root[level_index(address, LEVEL_ROOT)];
    u64 access = PTE_PRESENT | PTE_WRITABLE | PTE_ACCESSED | (address < USER_END ? PTE_USER : 0);

    for (enum page_level at = LEVEL_ROOT; at > level; at--) {
        if (!*entry) {
            u64 table = new_table();

            if (!table)
                return NULL;
            __atomic_store_n(entry, table | access, __ATOMIC_RELEASE);
        }
        if (!points_to_table(*entry, at))
            return NULL;
        entry = entry_below(*entry, address, at);
    }
    return entry;
}

u64 paging_no_execute(void)
{
    return cpu_features.nx ? PTE_NO_EXECUTE : 0;
}
