#include "core/space/space.h"

#include "arch/paging.h"
#include "core/capture/mappings.h"
#include "core/space/tlb.h"
#include "core/space/user_pages.h"

struct change {
    u64 start, end;
    bool had_code;
};

static bool begin(struct change *change, u64 start, u64 end)
{
    *change = (struct change){start, end, mappings_have_code(start, end)};
    return user_pages_cut(start, end) && areas_cut(start, end);
}

static void settle(const struct change *change)
{
    areas_join(change->start, change->end);
    tlb_flush();
}

static void settle_and_announce(const struct change *change)
{
    settle(change);
    mappings_announce(change->start, change->end, change->had_code);
}

bool space_map(const struct area *area)
{
    struct change change;

    if (areas_are_full() || !begin(&change, area->start, area->end))
        return false;
    user_pages_drop(area->start, area->end);
    content_hold(area->content); /* the areas that go may be its last users */
    areas_remove(area->start, area->end);
    areas_insert(area);
    content_release(area->content);
    settle_and_announce(&change);
    return true;
}

bool space_unmap(u64 start, u64 end)
{
    struct change change;

    if (!begin(&change, start, end))
        return false;
    user_pages_drop(start, end);
    areas_remove(start, end);
    settle_and_announce(&change);
    return true;
}

bool space_protect(u64 start, u64 end, unsigned access)
{
    struct change change;

    if (!begin(&change, start, end))
        return false;
    for_each_area(area, start, end) {
        area->access = (u8)access;
        user_pages_apply_access(area);
    }
    settle_and_announce(&change);
    return true;
}

bool space_discard(u64 start, u64 end)
{
    if (!user_pages_cut(start, end))
        return false;
    for_each_area(area, start, end) {
        if (area->content || !area->shared) /* shared zeros have no home but these pages */
            user_pages_drop(MAX(start, area->start), MIN(end, area->end));
    }
    tlb_flush();
    return true;
}

void space_cut_off(const struct content *content, u64 size)
{
    u64 kept = align_up(size, PAGE_SIZE);

    for_each_area(area, 0, USER_END) {
        if (area->content == content && area->offset + (area->end - area->start) > kept)
            user_pages_drop(area->start + (kept - MIN(kept, area->offset)), area->end);
    }
    tlb_flush();
}

bool space_allow_huge_pages(u64 start, u64 end, bool allow)
{
    struct change change;

    if (!begin(&change, start, end))
        return false;
    for_each_area(area, start, end)
        area->huge = allow;
    settle(&change);
    return true;
}

bool space_set_policy(u64 start, u64 end, struct memory_policy policy, bool move_pages)
{
    struct change change;

    if (!begin(&change, start, end))
        return false;
    for_each_area(area, start, end) {
        area->policy = policy;
        if (move_pages)
            user_pages_apply_policy(area);
    }
    settle(&change);
    return true;
}

bool space_move(u64 from, u64 old_size, u64 to, u64 new_size)
{
    struct change source, target;

    if (!begin(&source, from, from + old_size) || !begin(&target, to, to + new_size) ||
        !user_pages_move(from, to, old_size))
        return false;

    struct area moved = *area_at(from);
    moved.start = to;
    moved.end = to + new_size;
    areas_insert(&moved);
    areas_remove(from, from + old_size);
    settle_and_announce(&source);
    settle_and_announce(&target);
    return true;
}
