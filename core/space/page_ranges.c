#include "core/space/page_ranges.h"

#include "core/memory/pages.h"
#include "core/space/page_entries.h"
#include "core/space/tlb.h"

/* Steps through the entries in use. It leaps over empty tables, and walks down once for each. */
struct page_walk {
    struct space *space;
    u64 next, end;

    u64 address, *entry;
    enum page_level level;
};

static inline bool walk_on(struct page_walk *walk)
{
    while (walk->next < walk->end) {
        walk->address = walk->next;
        if (walk->entry && walk->level == LEVEL_4K && walk->address % HUGE_PAGE_SIZE)
            walk->entry++;
        else
            walk->entry = paging_find(walk->space->root, walk->address, &walk->level);
        walk->next = align_down(walk->address, level_span(walk->level)) + level_span(walk->level);
        if (*walk->entry)
            return true;
    }
    return false;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared */
#define for_each_page(name, in, from, to)                                                          \
    for (struct page_walk name = {.space = (in), .next = (from), .end = (to)}; walk_on(&name);)
/* NOLINTEND(bugprone-macro-parentheses) */

static bool cut_at(struct space *space, u64 address)
{
    enum page_level level;
    u64 *entry = paging_find(space->root, address, &level);

    return !*entry || address % level_span(level) == 0 || entry_split(space, entry, address);
}

bool page_ranges_cut(struct space *space, u64 start, u64 end)
{
    return cut_at(space, start) && cut_at(space, end);
}

/* Besides saving memory, this lets a huge page take the table's place. */
static void drop_emptied_tables(struct space *space, u64 start, u64 end)
{
    for (u64 at = align_up(start, HUGE_PAGE_SIZE); at + HUGE_PAGE_SIZE <= end;) {
        enum page_level level;

        paging_find(space->root, at, &level);
        if (level == LEVEL_4K) {
            u64 *entry = paging_make(space->root, at, LEVEL_2M, entry_new_table);
            u64 table = *entry & PTE_ADDRESS;

            publish(*entry, 0);
            tlb_note_change(at, HUGE_PAGE_SIZE);
            tlb_release_table_after_flush(space, table);
            level = LEVEL_2M;
        }
        at = align_down(at, level_span(level)) + level_span(level);
    }
}

void page_ranges_drop(struct space *space, u64 start, u64 end)
{
    for_each_page(page, space, start, end) {
        tlb_release_after_flush(space, entry_uninstall(space, page.entry, page.address, page.level),
                                level_span(page.level));
    }
    drop_emptied_tables(space, start, end);
}

void page_ranges_apply_access(struct space *space, const struct area *area)
{
    for_each_page(page, space, area->start, area->end) {
        publish(*page.entry, entry_for(area, *page.entry & PTE_ADDRESS, page.level));
        tlb_note_change(page.address, level_span(page.level));
    }
}

void page_ranges_apply_policy(struct space *space, const struct area *area)
{
    for_each_page(page, space, area->start, area->end) {
        u64 physical = *page.entry & PTE_ADDRESS;

        if (pages_are_exclusive(physical, level_span(page.level)) &&
            page_node(physical) != entry_node(area, page.address, page.level))
            entry_copy_page(space, area, page.entry, page.address, page.level);
    }
}

/* Everything that can fail in a move, so that the move itself cannot. */
static bool prepare_move(struct space *space, u64 from, u64 to, u64 size)
{
    for_each_page(page, space, from, from + size) {
        const u64 *target = NULL;

        if ((to - from) % level_span(page.level) == 0)
            target =
                paging_make(space->root, page.address - from + to, page.level, entry_new_table);
        if (target && !*target)
            continue;
        if (page.level == LEVEL_4K || !entry_split(space, page.entry, page.address))
            return false;
        page.next = page.address; /* once more, in small pages */
    }
    return true;
}

bool page_ranges_move(struct space *space, u64 from, u64 to, u64 size)
{
    if (!prepare_move(space, from, to, size))
        return false;
    for_each_page(page, space, from, from + size) {
        publish(*paging_make(space->root, page.address - from + to, page.level, entry_new_table),
                *page.entry);
        publish(*page.entry, 0);
        tlb_note_change(page.address, level_span(page.level));
    }
    return true;
}

static bool fork_area(struct space *copy, struct space *original, const struct area *area)
{
    u64 *table = NULL, table_end = 0;

    for_each_page(page, original, area->start, area->end) {
        size_t index = level_index(page.address, page.level);

        if (page.address >= table_end) {
            u64 *entry = paging_make(copy->root, page.address, page.level, entry_new_table);

            if (!entry)
                return false;
            table = entry - index;
            table_end = align_down(page.address, HUGE_PAGE_SIZE) + HUGE_PAGE_SIZE;
        }
        if (!area->shared)
            publish(*page.entry, *page.entry & ~PTE_WRITABLE);
        table[index] = *page.entry;
        pages_hold(*page.entry & PTE_ADDRESS, level_span(page.level));
        copy->resident += level_span(page.level);
    }
    return true;
}

bool page_ranges_fork(struct space *copy, struct space *original)
{
    tlb_note_change(0, USER_END);
    for_each_area(area, &copy->areas, 0, USER_END) {
        if (area->at_fork == FORK_COPIES && !fork_area(copy, original, area))
            return false;
    }
    copy->peak = copy->resident;
    return true;
}

/* Most of a table is empty, so it is searched a cache line at a time. */
static void free_below(const u64 *table, size_t count, enum page_level level)
{
    for (const u64 *line = table; line < table + count; line += 8) {
        if (!(line[0] | line[1] | line[2] | line[3] | line[4] | line[5] | line[6] | line[7]))
            continue;
        for (const u64 *entry = line; entry < line + 8; entry++) {
            bool is_table = level != LEVEL_4K && !(*entry & PTE_HUGE);

            if (!*entry)
                continue;
            if (is_table)
                free_below(direct_map(*entry & PTE_ADDRESS), TABLE_ENTRIES, level - 1);
            pages_release(*entry & PTE_ADDRESS, is_table ? PAGE_SIZE : level_span(level));
        }
    }
}

void page_ranges_free(struct space *space)
{
    free_below(space->root, TABLE_ENTRIES / 2, LEVEL_ROOT);
}
