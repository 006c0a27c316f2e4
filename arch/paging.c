#include "arch/paging.h"

#include "arch/processor.h"

u64 *page_root;

static bool points_to_table(u64 entry, enum page_level level)
{
    return level != LEVEL_4K && entry & PTE_PRESENT && !(entry & PTE_HUGE);
}

static u64 *entry_below(u64 entry, u64 address, enum page_level level)
{
    return (u64 *)direct_map(entry & PTE_ADDRESS) + level_index(address, level - 1);
}

u64 *paging_find(u64 address, enum page_level *level)
{
    u64 *entry = &page_root[level_index(address, LEVEL_ROOT)];

    for (*level = LEVEL_ROOT; points_to_table(*entry, *level); --*level)
        entry = entry_below(*entry, address, *level);
    return entry;
}

u64 *paging_make(u64 address, enum page_level level, u64 (*new_table)(void))
{
    u64 *entry = &page_root[level_index(address, LEVEL_ROOT)];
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
