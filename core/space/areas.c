/* A sorted array: faults look areas up far more often than anything changes them. */

#include "core/space/areas.h"

#include "core/memory/heap.h"
#include "lib/string.h"

#define MOST_ADDED_BY_A_CHANGE 3

static struct area *areas JOB_STATE;
static size_t count JOB_STATE, capacity JOB_STATE;

static size_t index_from(u64 address)
{
    size_t low = 0, high = count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (areas[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct area *area_from(u64 address)
{
    size_t index = index_from(address);

    return index < count ? &areas[index] : NULL;
}

struct area *area_next(struct area *area)
{
    return area + 1 < areas + count ? area + 1 : NULL;
}

struct area *area_at(u64 address)
{
    struct area *area = area_from(address);

    return area && area->start <= address ? area : NULL;
}

bool areas_cover(u64 start, u64 end)
{
    for (struct area *area = area_from(start); area && area->start <= start && start < end;
         area = area_next(area))
        start = area->end;
    return start >= end;
}

bool areas_leave_free(u64 start, u64 end)
{
    const struct area *area = area_from(start);

    return !area || area->start >= end;
}

u64 areas_find_gap(u64 size, u64 alignment, u64 floor, u64 ceiling)
{
    size_t index = index_from(ceiling);

    if (index < count)
        ceiling = MIN(ceiling, areas[index].start);
    for (;; ceiling = areas[--index].start) {
        u64 lowest = index ? MAX(floor, areas[index - 1].end) : floor;

        if (ceiling >= size && align_down(ceiling - size, alignment) >= lowest)
            return align_down(ceiling - size, alignment);
        if (!index)
            return 0;
    }
}

static void insert_at(size_t index, struct area area)
{
    memmove(&areas[index + 1], &areas[index], (count++ - index) * sizeof(*areas));
    areas[index] = area;
    content_hold(area.content);
}

static void remove_between(size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        content_release(areas[i].content);
    memmove(&areas[first], &areas[end], (count - end) * sizeof(*areas));
    count -= end - first;
}

static bool needs_cut_at(u64 address)
{
    const struct area *area = area_from(address);

    return area && area->start < address;
}

static void cut_at(u64 address)
{
    size_t index = index_from(address);

    if (!needs_cut_at(address))
        return;
    insert_at(index, areas[index]);
    areas[index].end = areas[index + 1].start = address;
    if (areas[index].content)
        areas[index + 1].offset += address - areas[index].start;
}

bool areas_are_full(void)
{
    return count >= MAX_AREAS;
}

bool areas_cut(u64 start, u64 end)
{
    if (count + needs_cut_at(start) + needs_cut_at(end) > MAX_AREAS)
        return false;
    if (count + MOST_ADDED_BY_A_CHANGE > capacity) {
        size_t wanted = MIN(MAX(2 * capacity, 64), MAX_AREAS + MOST_ADDED_BY_A_CHANGE);
        struct area *larger = heap_grow(areas, count * sizeof(*areas), wanted * sizeof(*areas));

        if (!larger)
            return false;
        areas = larger;
        capacity = wanted;
    }
    cut_at(start);
    cut_at(end);
    return true;
}

static bool continues(const struct area *low, const struct area *high)
{
    return low->end == high->start && low->content == high->content &&
           (!low->content || low->offset + (low->end - low->start) == high->offset) &&
           low->kind == high->kind && low->access == high->access && low->shared == high->shared &&
           low->read_only == high->read_only && low->huge == high->huge &&
           low->policy.mode == high->policy.mode && low->policy.nodes == high->policy.nodes;
}

void areas_join(u64 start, u64 end)
{
    size_t index = MAX(index_from(start), 1);

    while (index < count && areas[index].start <= end) {
        if (continues(&areas[index - 1], &areas[index])) {
            areas[index - 1].end = areas[index].end;
            remove_between(index, index + 1);
        } else {
            index++;
        }
    }
}

void areas_remove(u64 start, u64 end)
{
    remove_between(index_from(start), index_from(end));
}

void areas_insert(const struct area *area)
{
    insert_at(index_from(area->start), *area);
}
