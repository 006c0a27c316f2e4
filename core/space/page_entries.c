#include "core/space/page_entries.h"

#include "core/memory/pages.h"
#include "core/space/tlb.h"
#include "lib/string.h"

u64 entry_new_table(void)
{
    void *table = pages_alloc(PAGE_SIZE, PAGES_FOR_PROGRAM, this_cpu()->node);

    return table ? physical_address(table) : 0;
}

unsigned entry_node(const struct area *area, u64 address, enum page_level level)
{
    const struct cpu *cpu = this_cpu();

    return policy_node(area->policy.mode ? area->policy : *cpu->policy, address / level_span(level),
                       cpu->node);
}

u64 entry_for(const struct area *area, u64 page, enum page_level level)
{
    u64 entry = page | PTE_USER | PTE_ACCESSED | PTE_DIRTY | (level ? PTE_HUGE : 0);

    if (area->access)
        entry |= PTE_PRESENT;
    if (area->access & MAPPING_WRITE &&
        (area->shared ? area->content->written : pages_are_exclusive(page, level_span(level))))
        entry |= PTE_WRITABLE;
    return entry | (area->access & MAPPING_EXECUTE ? 0 : paging_no_execute());
}

void entry_install(struct space *space, u64 *entry, const struct area *area, u64 page,
                   enum page_level level)
{
    space->resident += level_span(level);
    space->peak = MAX(space->peak, space->resident);
    publish(*entry, entry_for(area, page, level));
}

u64 entry_uninstall(struct space *space, u64 *entry, u64 address, enum page_level level)
{
    u64 page = *entry & PTE_ADDRESS;

    publish(*entry, 0);
    space->resident -= level_span(level);
    tlb_note_change(address, level_span(level));
    return page;
}

bool entry_copy_page(struct space *space, const struct area *area, u64 *entry, u64 address,
                     enum page_level level)
{
    u64 size = level_span(level), source = *entry & PTE_ADDRESS;
    u64 page = pages_take(size, PAGES_FOR_PROGRAM, entry_node(area, address, level));

    if (!page)
        return false;

    /* It stays readable meanwhile, or a sample would find no stack. */
    if (*entry & PTE_WRITABLE) {
        publish(*entry, *entry & ~PTE_WRITABLE);
        tlb_note_change(align_down(address, size), size);
        tlb_flush(space);
    }
    memcpy(direct_map(page), direct_map(source), size);

    /* No CPU may still read the old page once the new one can be written. */
    publish(*entry, entry_for(area, page, level) & ~PTE_WRITABLE);
    tlb_note_change(align_down(address, size), size);
    tlb_flush(space);
    publish(*entry, entry_for(area, page, level));
    pages_release(source, size);
    return true;
}

bool entry_split(struct space *space, u64 *entry, u64 address)
{
    u64 table = entry_new_table();

    if (!table)
        return false;
    for (size_t i = 0; i < TABLE_ENTRIES; i++)
        ((u64 *)direct_map(table))[i] = (*entry & ~PTE_HUGE) + i * PAGE_SIZE;

    /* Some processors take a machine check if both sizes of one page meet in the TLB. */
    publish(*entry, 0);
    tlb_note_change(align_down(address, HUGE_PAGE_SIZE), HUGE_PAGE_SIZE);
    tlb_flush(space);
    publish(*entry, table | PTE_PRESENT | PTE_WRITABLE | PTE_USER | PTE_ACCESSED);
    return true;
}
