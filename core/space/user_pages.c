#include "core/space/user_pages.h"

#include "core/link/notes.h"
#include "core/memory/pages.h"
#include "core/space/page_entries.h"
#include "lib/string.h"

#define READ_AROUND (16 * PAGE_SIZE)

/* As on Linux by default: how far an area grows down, and how near it comes to the one below. */
#define GROWTH_LIMIT (8 * MIB)
#define GROWTH_GAP   MIB

static u64 zero_page JOB_STATE;

static bool try_huge_page(struct space *space, const struct area *area, u64 address)
{
    u64 start = align_down(address, HUGE_PAGE_SIZE);

    if (!area->huge || area->content || start < area->start || start + HUGE_PAGE_SIZE > area->end)
        return false;

    u64 *entry = paging_make(space->root, start, LEVEL_2M, entry_new_table);
    if (!entry || *entry)
        return false;

    void *page = pages_alloc(HUGE_PAGE_SIZE, PAGES_FOR_PROGRAM, entry_node(area, start, LEVEL_2M));
    if (page)
        entry_install(space, entry, area, physical_address(page), LEVEL_2M);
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
        zero_page = entry_new_table();
    return zero_page;
}

/* Saves the faults on a file's neighbouring pages, which are in memory anyway. */
static void map_neighbours(struct space *space, const struct area *area, u64 *entry, u64 address)
{
    u64 first = MAX(align_down(address, READ_AROUND), area->start);
    u64 end = MIN(align_down(address, READ_AROUND) + READ_AROUND, area->end);
    u64 flags = *entry & ~PTE_ADDRESS;

    entry -= (address - first) / PAGE_SIZE;
    for (address = first; address < end; address += PAGE_SIZE, entry++) {
        u64 page = *entry ? 0 : content_find_page(area->content, offset_in_content(area, address));

        if (page) {
            pages_hold(page, PAGE_SIZE);
            publish(*entry, page | flags);
            space->resident += PAGE_SIZE;
        }
    }
    space->peak = MAX(space->peak, space->resident);
}

static enum touch_result share_page(struct space *space, const struct area *area, u64 *entry,
                                    u64 address)
{
    u64 page = backing_page(area, address);

    if (!page)
        return TOUCH_NO_MEMORY;
    pages_hold(page, PAGE_SIZE);
    entry_install(space, entry, area, page, LEVEL_4K);
    if (area->content)
        map_neighbours(space, area, entry, address);
    return TOUCH_OK;
}

static enum touch_result give_own_page(struct space *space, const struct area *area, u64 *entry,
                                       u64 address)
{
    u64 page = pages_take(PAGE_SIZE, PAGES_FOR_PROGRAM, entry_node(area, address, LEVEL_4K));
    u64 source =
        area->content ? content_find_page(area->content, offset_in_content(area, address)) : 0;

    if (!page)
        return TOUCH_NO_MEMORY;
    if (source)
        memcpy(direct_map(page), direct_map(source), PAGE_SIZE);
    else
        memset(direct_map(page), 0, PAGE_SIZE);
    entry_install(space, entry, area, page, LEVEL_4K);
    return TOUCH_OK;
}

/* A huge page whose copy finds no room is split, and only the part that is wanted is copied. */
static bool unshare_page(struct space *space, const struct area *area, u64 address)
{
    enum page_level level;
    u64 *entry = paging_find(space->root, address, &level);

    if (pages_are_exclusive(*entry & PTE_ADDRESS, level_span(level)) ||
        entry_copy_page(space, area, entry, address, level))
        return true;
    return level != LEVEL_4K && entry_split(space, entry, address) &&
           unshare_page(space, area, address);
}

/*
 * Replacing the zero page at a later write would interrupt every busy CPU. While memory is
 * plentiful, that costs more than a page that may never be written.
 */
static bool expects_write(const struct space *space, const struct area *area)
{
    return !area->content && area->access & MAPPING_WRITE && space->users > 1 &&
           program_cpu_count > 1 && pages_free_bytes() > pages_total_bytes() / 4 * 3;
}

static bool allows(const struct area *area, unsigned access)
{
    /* The processor cannot forbid reading a page that it may write or execute. */
    return access == MAPPING_READ ? area->access != 0 : area->access & access;
}

static const struct area *find_or_grow_area(struct space *space, u64 page)
{
    struct area *area = area_from(&space->areas, page);

    if (!area || area->start <= page)
        return area;
    if (!area->grows_down || area->end - page > GROWTH_LIMIT || page < GROWTH_GAP)
        return NULL;
    for_each_area(below, &space->areas, page - GROWTH_GAP, page) {
        if (below->access && !below->grows_down)
            return NULL;
    }
    area->start = page;
    return area;
}

enum touch_result user_pages_touch(struct space *space, u64 address, unsigned access)
{
    bool writing = access == MAPPING_WRITE;
    enum page_level level;

    address = align_down(address, PAGE_SIZE);

    const struct area *area = find_or_grow_area(space, address);
    if (!area)
        return TOUCH_UNMAPPED;
    if (!allows(area, access))
        return TOUCH_FORBIDDEN;
    if (writing && area->shared)
        area->content->written = true;

    u64 *entry = paging_find(space->root, address, &level);
    if (*entry) {
        /* Another thread was quicker, or the page has become writable. */
        publish(*entry, entry_for(area, *entry & PTE_ADDRESS, level));
        if (!writing || *entry & PTE_WRITABLE)
            return TOUCH_OK;
        return unshare_page(space, area, address) ? user_pages_touch(space, address, access)
                                                  : TOUCH_NO_MEMORY;
    }
    if (area->content && offset_in_content(area, address) >= area->content->size)
        return TOUCH_PAST_FILE_END;
    if (try_huge_page(space, area, address))
        return TOUCH_OK;
    if (level != LEVEL_4K)
        entry = paging_make(space->root, address, LEVEL_4K, entry_new_table);
    if (!entry)
        return TOUCH_NO_MEMORY;
    if (writing ? !area->shared : expects_write(space, area))
        return give_own_page(space, area, entry, address);
    return share_page(space, area, entry, address);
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

static __attribute__((noinline)) u8 *reach_by_touching(struct space *space, u64 address,
                                                       unsigned access)
{
    enum touch_result result = user_pages_touch(space, address, access);

    if (result == TOUCH_NO_MEMORY)
        explain_shortage();
    return result == TOUCH_OK ? user_pages_reach(space, address, access) : NULL;
}

u8 *user_pages_reach(struct space *space, u64 address, unsigned access)
{
    u8 *page =
        paging_user_page_with(space->root, address, access == MAPPING_WRITE ? PTE_WRITABLE : 0);

    if (likely(page))
        return page + address % PAGE_SIZE;
    return address < USER_END ? reach_by_touching(space, address, access) : NULL;
}

bool user_pages_patch(struct space *space, u64 address, u8 byte)
{
    const u8 *present = user_pages_reach(space, address, MAPPING_EXECUTE);

    if (!present || *present == byte)
        return present != NULL;
    if (!unshare_page(space, area_at(&space->areas, address), address))
        return false;
    publish(*user_pages_reach(space, address, MAPPING_EXECUTE), byte);
    return true;
}

bool user_pages_populate(struct space *space, u64 start, u64 end)
{
    for_each_area(area, &space->areas, start, end) {
        bool own_copy = area->access & MAPPING_WRITE && !area->shared;
        enum touch_result result = TOUCH_OK;

        for (u64 at = MAX(start, area->start); at < MIN(end, area->end) && result == TOUCH_OK;
             at += PAGE_SIZE)
            result = user_pages_touch(space, at, own_copy ? MAPPING_WRITE : MAPPING_READ);
        if (result == TOUCH_NO_MEMORY)
            return false;
    }
    return true;
}

void user_pages_release(void)
{
    if (zero_page)
        pages_release(zero_page, PAGE_SIZE);
    zero_page = 0;
}
