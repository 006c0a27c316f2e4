#include "core/space/user_pages.h"

#include "core/base/cpu.h"
#include "core/link/notes.h"
#include "core/memory/pages.h"
#include "core/sched/thread.h"
#include "core/space/tlb.h"
#include "lib/string.h"

#define READ_AROUND (16 * PAGE_SIZE)

/* An entry that is not 0 owns a reference to its page, even while no access makes it absent. */

static u64 zero_page JOB_STATE;
static u64 resident JOB_STATE, peak JOB_STATE;

static u64 new_table(void)
{
    void *table = pages_alloc(PAGE_SIZE, PAGES_FOR_PROGRAM, this_cpu()->node);

    return table ? physical_address(table) : 0;
}

static unsigned node_for(const struct area *area, u64 address, enum page_level level)
{
    struct memory_policy policy = area->policy.mode ? area->policy : this_thread()->policy;

    return policy_node(policy, address / level_span(level), this_cpu()->node);
}

/* A private page that others share stays read-only, so that a write gets a copy. */
static u64 entry_for(const struct area *area, u64 page, enum page_level level)
{
    bool writable =
        area->content && area->shared ? area->content->written : page_is_exclusive(page);
    u64 entry = page | PTE_USER | PTE_ACCESSED | PTE_DIRTY | (level ? PTE_HUGE : 0);

    entry |= area->access ? PTE_PRESENT : 0;
    entry |= area->access & MAPPING_WRITE && writable ? PTE_WRITABLE : 0;
    return entry | (area->access & MAPPING_EXECUTE ? 0 : paging_no_execute());
}

static void install(u64 *entry, const struct area *area, u64 page, enum page_level level)
{
    resident += level_span(level);
    peak = MAX(peak, resident);
    publish(*entry, entry_for(area, page, level));
}

/* Returns the page, which some TLB may still point to. */
static u64 uninstall(u64 *entry, u64 address, enum page_level level)
{
    u64 page = *entry & PTE_ADDRESS;

    publish(*entry, 0);
    resident -= level_span(level);
    tlb_note_change(address, level_span(level));
    return page;
}

static bool try_huge_page(const struct area *area, u64 address)
{
    u64 start = align_down(address, HUGE_PAGE_SIZE);

    if (!area->huge || area->content || start < area->start || start + HUGE_PAGE_SIZE > area->end)
        return false;

    u64 *entry = paging_make(start, LEVEL_2M, new_table);
    if (!entry || *entry)
        return false;

    void *page = pages_alloc(HUGE_PAGE_SIZE, PAGES_FOR_PROGRAM, node_for(area, start, LEVEL_2M));
    if (page)
        install(entry, area, physical_address(page), LEVEL_2M);
    return page != NULL;
}

static u64 offset_in_content(const struct area *area, u64 address)
{
    return area->offset + (address - area->start);
}

/* The page that a read shows, which is not this mapping's own. 0 if there is no memory. */
static u64 backing_page(const struct area *area, u64 address)
{
    if (area->content)
        return content_make_page(area->content, offset_in_content(area, address));
    if (!zero_page)
        zero_page = new_table();
    return zero_page;
}

/* Saves the faults on a file's neighbouring pages, which are in memory anyway. */
static void map_neighbours(const struct area *area, u64 *entry, u64 address)
{
    u64 first = MAX(align_down(address, READ_AROUND), area->start);
    u64 end = MIN(align_down(address, READ_AROUND) + READ_AROUND, area->end);

    entry -= (address - first) / PAGE_SIZE;
    for (address = first; address < end; address += PAGE_SIZE, entry++) {
        u64 page = content_find_page(area->content, offset_in_content(area, address));

        if (page && !*entry) {
            page_hold(page);
            install(entry, area, page, LEVEL_4K);
        }
    }
}

static enum touch_result share_page(const struct area *area, u64 *entry, u64 address)
{
    u64 page = backing_page(area, address);

    if (!page)
        return TOUCH_NO_MEMORY;
    page_hold(page);
    install(entry, area, page, LEVEL_4K);
    if (area->content)
        map_neighbours(area, entry, address);
    return TOUCH_OK;
}

static enum touch_result give_own_page(const struct area *area, u64 *entry, u64 address,
                                       enum page_level level)
{
    u64 page = pages_take(level_span(level), PAGES_FOR_PROGRAM, node_for(area, address, level));
    u64 source;

    if (!page)
        return TOUCH_NO_MEMORY;
    if (*entry) {
        /* No CPU may still use the old page once the new one can be written. */
        source = uninstall(entry, address, level);
        tlb_flush();
        memcpy(direct_map(page), direct_map(source), level_span(level));
        pages_release(source, level_span(level));
    } else if (area->content &&
               (source = content_find_page(area->content, offset_in_content(area, address)))) {
        memcpy(direct_map(page), direct_map(source), PAGE_SIZE);
    } else {
        memset(direct_map(page), 0, PAGE_SIZE);
    }
    install(entry, area, page, level);
    return TOUCH_OK;
}

/*
 * Replacing the zero page at a later write would interrupt every busy CPU. While memory is
 * plentiful, that costs more than a page that may never be written.
 */
static bool expects_write(const struct area *area)
{
    return !area->content && area->access & MAPPING_WRITE && thread_count > 1 &&
           program_cpu_count > 1 && pages_free_bytes() > pages_total_bytes() / 4 * 3;
}

static bool allows(const struct area *area, unsigned access)
{
    /* The processor cannot forbid reading a page that it may write or execute. */
    return access == MAPPING_READ ? area->access != 0 : area->access & access;
}

enum touch_result user_pages_touch(u64 address, unsigned access)
{
    const struct area *area = area_at(address);
    bool writing = access == MAPPING_WRITE;
    enum page_level level;

    address = align_down(address, PAGE_SIZE);
    if (!area)
        return TOUCH_UNMAPPED;
    if (!allows(area, access))
        return TOUCH_FORBIDDEN;
    if (writing && area->content && area->shared)
        area->content->written = true;

    u64 *entry = paging_find(address, &level);
    if (*entry) {
        /* Another thread was quicker, or the page has become writable. */
        publish(*entry, entry_for(area, *entry & PTE_ADDRESS, level));
        return writing && !(*entry & PTE_WRITABLE) ? give_own_page(area, entry, address, level)
                                                   : TOUCH_OK;
    }
    if (area->content && offset_in_content(area, address) >= area->content->size)
        return TOUCH_PAST_FILE_END;
    if (try_huge_page(area, address))
        return TOUCH_OK;
    if (!(entry = paging_make(address, LEVEL_4K, new_table)))
        return TOUCH_NO_MEMORY;
    if (writing ? !(area->content && area->shared) : expects_write(area))
        return give_own_page(area, entry, address, LEVEL_4K);
    return share_page(area, entry, address);
}

enum touch_result user_pages_fault(u64 address, unsigned access)
{
    this_cpu()->page_faults++;
    return user_pages_touch(address, access);
}

u64 user_pages_fault_count(void)
{
    u64 count = 0;

    for_each_program_cpu(cpu)
        count += cpu->page_faults;
    return count;
}

/* The program will say "Bad address", which would send its user the wrong way. */
static void explain_shortage(void)
{
    static bool explained JOB_STATE;

    if (!explained)
        run_warn("a syscall found no memory for the program's buffer; give the machine more "
                 "--memory");
    explained = true;
}

u8 *user_pages_reach(u64 address, unsigned access)
{
    u64 needed = PTE_PRESENT | (access == MAPPING_WRITE ? PTE_WRITABLE : 0);
    enum page_level level;

    if (address >= USER_END)
        return NULL;

    const u64 *entry = paging_find(address, &level);
    if ((*entry & needed) != needed) {
        enum touch_result result = user_pages_touch(address, access);

        if (result == TOUCH_NO_MEMORY)
            explain_shortage();
        if (result != TOUCH_OK)
            return NULL;
        entry = paging_find(address, &level);
    }
    return direct_map((*entry & PTE_ADDRESS) + address % level_span(level));
}

bool user_pages_patch(u64 address, u8 byte)
{
    const u8 *present = user_pages_reach(address, MAPPING_EXECUTE);
    enum page_level level;

    if (!present || *present == byte)
        return present != NULL;

    u64 *entry = paging_find(address, &level);
    if (!page_is_exclusive(*entry & PTE_ADDRESS) &&
        give_own_page(area_at(address), entry, align_down(address, PAGE_SIZE), level) != TOUCH_OK)
        return false;
    publish(*user_pages_reach(address, MAPPING_EXECUTE), byte);
    return true;
}

bool user_pages_populate(u64 start, u64 end)
{
    for_each_area(area, start, end) {
        bool own_copy = area->access & MAPPING_WRITE && !(area->content && area->shared);
        enum touch_result result = TOUCH_OK;

        for (u64 at = MAX(start, area->start); at < MIN(end, area->end) && result == TOUCH_OK;
             at += PAGE_SIZE)
            result = user_pages_touch(at, own_copy ? MAPPING_WRITE : MAPPING_READ);
        if (result == TOUCH_NO_MEMORY)
            return false;
    }
    return true;
}

static bool split_huge_page(u64 *entry, u64 address)
{
    u64 table = new_table();

    if (!table)
        return false;
    for (size_t i = 0; i < TABLE_ENTRIES; i++)
        ((u64 *)direct_map(table))[i] = (*entry & ~PTE_HUGE) + i * PAGE_SIZE;

    /* Some processors take a machine check if both sizes of one page meet in the TLB. */
    publish(*entry, 0);
    tlb_note_change(align_down(address, HUGE_PAGE_SIZE), HUGE_PAGE_SIZE);
    tlb_flush();
    publish(*entry, table | PTE_PRESENT | PTE_WRITABLE | PTE_USER | PTE_ACCESSED);
    return true;
}

static bool cut_at(u64 address)
{
    enum page_level level;
    u64 *entry = paging_find(address, &level);

    return !*entry || address % level_span(level) == 0 || split_huge_page(entry, address);
}

bool user_pages_cut(u64 start, u64 end)
{
    return cut_at(start) && cut_at(end);
}

/* The next entry in use at or after `*address` and below `end`. It leaps over empty tables. */
static u64 *next_page(u64 *address, u64 end, enum page_level *level)
{
    while (*address < end) {
        u64 *entry = paging_find(*address, level);

        if (*entry)
            return entry;
        *address = align_down(*address, level_span(*level)) + level_span(*level);
    }
    return NULL;
}

/* Besides saving memory, this lets a huge page take the table's place. */
static void drop_emptied_tables(u64 start, u64 end)
{
    for (u64 at = align_up(start, HUGE_PAGE_SIZE); at + HUGE_PAGE_SIZE <= end;) {
        enum page_level level;

        paging_find(at, &level);
        if (level == LEVEL_4K) {
            u64 *entry = paging_make(at, LEVEL_2M, new_table), table = *entry & PTE_ADDRESS;

            publish(*entry, 0);
            tlb_note_change(at, HUGE_PAGE_SIZE);
            tlb_release_table_after_flush(table);
            level = LEVEL_2M;
        }
        at = align_down(at, level_span(level)) + level_span(level);
    }
}

void user_pages_drop(u64 start, u64 end)
{
    enum page_level level;

    for (u64 at = start, *entry; (entry = next_page(&at, end, &level)); at += level_span(level))
        tlb_release_after_flush(uninstall(entry, at, level), level_span(level));
    drop_emptied_tables(start, end);
}

void user_pages_apply_access(const struct area *area)
{
    enum page_level level;

    for (u64 at = area->start, *entry; (entry = next_page(&at, area->end, &level));
         at += level_span(level)) {
        publish(*entry, entry_for(area, *entry & PTE_ADDRESS, level));
        tlb_note_change(at, level_span(level));
    }
}

/* Everything that can fail in a move, so that the move itself cannot. */
static bool prepare_move(u64 from, u64 to, u64 size)
{
    enum page_level level;

    for (u64 at = from, *entry; (entry = next_page(&at, from + size, &level));) {
        const u64 *target = NULL;

        if ((to - from) % level_span(level) == 0)
            target = paging_make(at - from + to, level, new_table);
        if (target && !*target)
            at += level_span(level);
        else if (level == LEVEL_4K || !split_huge_page(entry, at))
            return false;
    }
    return true;
}

bool user_pages_move(u64 from, u64 to, u64 size)
{
    enum page_level level;

    if (!prepare_move(from, to, size))
        return false;
    for (u64 at = from, *entry; (entry = next_page(&at, from + size, &level));
         at += level_span(level)) {
        publish(*paging_make(at - from + to, level, new_table), *entry);
        publish(*entry, 0);
        tlb_note_change(at, level_span(level));
    }
    return true;
}

void user_pages_apply_policy(const struct area *area)
{
    enum page_level level;

    for (u64 at = area->start, *entry; (entry = next_page(&at, area->end, &level));
         at += level_span(level)) {
        u64 page = *entry & PTE_ADDRESS;

        if (page_is_exclusive(page) && page_node(page) != node_for(area, at, level))
            give_own_page(area, entry, at, level);
    }
}

u64 user_pages_resident_bytes(void)
{
    return resident;
}

u64 user_pages_peak_bytes(void)
{
    return peak;
}

void user_pages_end_job(void)
{
    memset(page_root, 0, PAGE_SIZE / 2);
}
