#include "core/space/space.h"

#include "core/memory/heap.h"
#include "core/memory/kernel_map.h"
#include "core/space/page_ranges.h"
#include "core/space/tlb.h"
#include "lib/string.h"
#include "lib/unwind/unwind.h"

#define HALF_OF_ENTRIES (TABLE_ENTRIES / 2)

static const struct unwind_code no_code = {.generation = 1};

struct space empty_space;
static struct list all_spaces JOB_STATE;
static u32 spaces_ever JOB_STATE;
static u64 peak_of_the_dead JOB_STATE;

void spaces_init(void)
{
    empty_space = (struct space){
        .root = kernel_root,
        .cr3 = kernel_map_cr3(),
        .generation = tlb_new_generation(),
        .code = &no_code,
    };
}

struct space *space_create(void)
{
    u64 *root = pages_alloc(paging_root_size(), PAGES_FOR_PROGRAM, this_cpu()->node);
    struct space *space = root ? heap_alloc(sizeof(*space)) : NULL;

    if (!space) {
        pages_free(root, paging_root_size());
        return NULL;
    }
    memcpy(root + HALF_OF_ENTRIES, kernel_root + HALF_OF_ENTRIES, HALF_OF_ENTRIES * sizeof(*root));
    *space = (struct space){
        .id = spaces_ever++,
        .users = 1,
        .root = root,
        .cr3 = paging_complete_root(root),
        .generation = tlb_new_generation(),
        .code = &no_code,
    };
    list_append(&all_spaces, &space->in_all_spaces);
    return space;
}

struct space *space_fork(struct space *original)
{
    struct space *copy = space_create();

    if (!copy)
        return NULL;
    copy->landmarks = original->landmarks;

    bool is_whole = areas_fork(&copy->areas, &original->areas) && page_ranges_fork(copy, original);
    tlb_flush(original);
    if (is_whole)
        return copy;
    space_destroy(copy);
    return NULL;
}

void space_destroy(struct space *space)
{
    tlb_unload_everywhere(space);
    page_ranges_free(space);
    areas_free(&space->areas);
    pages_free(space->root, paging_root_size());
    peak_of_the_dead = MAX(peak_of_the_dead, space->peak);
    list_remove(&space->in_all_spaces);
    heap_free(space);
}

static bool begin(struct space *space, u64 start, u64 end)
{
    return page_ranges_cut(space, start, end) && areas_cut(&space->areas, start, end);
}

static void settle(struct space *space, u64 start, u64 end)
{
    areas_join(&space->areas, start, end);
    tlb_flush(space);
}

bool space_map(struct space *space, const struct area *area)
{
    if (areas_are_full(&space->areas) || !begin(space, area->start, area->end))
        return false;
    content_hold(area->content); /* the areas that go may be its last users */
    if (!areas_leave_free(&space->areas, area->start, area->end)) {
        page_ranges_drop(space, area->start, area->end);
        areas_remove(&space->areas, area->start, area->end);
    }
    areas_insert(&space->areas, area);
    content_release(area->content);
    settle(space, area->start, area->end);
    return true;
}

bool space_unmap(struct space *space, u64 start, u64 end)
{
    if (!begin(space, start, end))
        return false;
    page_ranges_drop(space, start, end);
    areas_remove(&space->areas, start, end);
    settle(space, start, end);
    return true;
}

bool space_protect(struct space *space, u64 start, u64 end, unsigned access)
{
    if (!begin(space, start, end))
        return false;
    for_each_area(area, &space->areas, start, end) {
        area->access = (u8)access;
        page_ranges_apply_access(space, area);
    }
    settle(space, start, end);
    return true;
}

bool space_discard(struct space *space, u64 start, u64 end)
{
    if (!page_ranges_cut(space, start, end))
        return false;
    page_ranges_drop(space, start, end);
    tlb_flush(space);
    return true;
}

bool space_advise(struct space *space, u64 start, u64 end,
                  void (*advise)(struct area *area, int advice), int advice)
{
    if (!begin(space, start, end))
        return false;
    for_each_area(area, &space->areas, start, end)
        advise(area, advice);
    settle(space, start, end);
    return true;
}

bool space_set_policy(struct space *space, u64 start, u64 end, struct memory_policy policy,
                      bool move_pages)
{
    if (!begin(space, start, end))
        return false;
    for_each_area(area, &space->areas, start, end) {
        area->policy = policy;
        if (move_pages)
            page_ranges_apply_policy(space, area);
    }
    settle(space, start, end);
    return true;
}

bool space_move(struct space *space, u64 from, u64 old_size, u64 to, u64 new_size)
{
    if (!begin(space, from, from + old_size) || !begin(space, to, to + new_size) ||
        !page_ranges_move(space, from, to, old_size))
        return false;

    struct area moved = *area_at(&space->areas, from);
    moved.start = to;
    moved.end = to + new_size;
    areas_insert(&space->areas, &moved);
    areas_remove(&space->areas, from, from + old_size);
    settle(space, from, from + old_size);
    settle(space, to, to + new_size);
    return true;
}

void spaces_cut_off(const struct content *content, u64 size)
{
    u64 kept = align_up(size, PAGE_SIZE);

    if (!content->area_count)
        return;
    list_for_each(struct space, space, &all_spaces, in_all_spaces) {
        for_each_area(area, &space->areas, 0, USER_END) {
            if (area->content == content && area->offset + (area->end - area->start) > kept)
                page_ranges_drop(space, area->start + (kept - MIN(kept, area->offset)), area->end);
        }
        tlb_flush(space);
    }
}

u64 spaces_peak_bytes(void)
{
    u64 peak = peak_of_the_dead;

    list_for_each(struct space, space, &all_spaces, in_all_spaces)
        peak = MAX(peak, space->peak);
    return peak;
}
