/* A sorted array: faults look areas up far more often than anything changes them. */

#include "core/space/areas.h"

#include "core/memory/heap.h"
#include "lib/string.h"

#define FIRST_CAPACITY         32
#define MOST_ADDED_BY_A_CHANGE 3

static size_t index_from(const struct areas *areas, u64 address)
{
    size_t low = 0, high = areas->count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (areas->items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct area *area_from(const struct areas *areas, u64 address)
{
    size_t index = index_from(areas, address);

    return index < areas->count ? &areas->items[index] : NULL;
}

struct area *area_next(const struct areas *areas, struct area *area)
{
    return area + 1 < areas->items + areas->count ? area + 1 : NULL;
}

struct area *area_at(const struct areas *areas, u64 address)
{
    struct area *area = area_from(areas, address);

    return area && area->start <= address ? area : NULL;
}

bool areas_cover(const struct areas *areas, u64 start, u64 end)
{
    for (struct area *area = area_from(areas, start); area && area->start <= start && start < end;
         area = area_next(areas, area))
        start = area->end;
    return start >= end;
}

bool areas_leave_free(const struct areas *areas, u64 start, u64 end)
{
    const struct area *area = area_from(areas, start);

    return !area || area->start >= end;
}

u64 areas_find_gap(const struct areas *areas, u64 size, u64 alignment, u64 floor, u64 ceiling)
{
    size_t index = index_from(areas, ceiling);

    if (index < areas->count)
        ceiling = MIN(ceiling, areas->items[index].start);
    for (;; ceiling = areas->items[--index].start) {
        u64 lowest = index ? MAX(floor, areas->items[index - 1].end) : floor;

        if (ceiling >= size && align_down(ceiling - size, alignment) >= lowest)
            return align_down(ceiling - size, alignment);
        if (!index)
            return 0;
    }
}

static void hold_content(const struct area *area)
{
    if (area->content)
        area->content->area_count++;
    content_hold(area->content);
}

static void release_content(const struct area *area)
{
    if (area->content)
        area->content->area_count--;
    content_release(area->content);
}

static void insert_at(struct areas *areas, size_t index, struct area area)
{
    memmove(&areas->items[index + 1], &areas->items[index],
            (areas->count++ - index) * sizeof(*areas->items));
    areas->items[index] = area;
    hold_content(&area);
}

static void remove_between(struct areas *areas, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        release_content(&areas->items[i]);
    memmove(&areas->items[first], &areas->items[end], (areas->count - end) * sizeof(*areas->items));
    areas->count -= end - first;
}

static bool needs_cut_at(const struct areas *areas, u64 address)
{
    const struct area *area = area_from(areas, address);

    return area && area->start < address;
}

static void cut_at(struct areas *areas, u64 address)
{
    size_t index = index_from(areas, address);

    if (!needs_cut_at(areas, address))
        return;
    insert_at(areas, index, areas->items[index]);
    areas->items[index].end = areas->items[index + 1].start = address;
    if (areas->items[index].content)
        areas->items[index + 1].offset += address - areas->items[index].start;
}

bool areas_are_full(const struct areas *areas)
{
    return areas->count >= MAX_AREAS;
}

bool areas_cut(struct areas *areas, u64 start, u64 end)
{
    if (areas->count + needs_cut_at(areas, start) + needs_cut_at(areas, end) > MAX_AREAS)
        return false;
    if (areas->count + MOST_ADDED_BY_A_CHANGE > areas->capacity) {
        size_t wanted =
            MIN(MAX(2 * areas->capacity, FIRST_CAPACITY), MAX_AREAS + MOST_ADDED_BY_A_CHANGE);
        struct area *larger = heap_grow(areas->items, areas->count * sizeof(*areas->items),
                                        wanted * sizeof(*areas->items));

        if (!larger)
            return false;
        areas->items = larger;
        areas->capacity = wanted;
    }
    cut_at(areas, start);
    cut_at(areas, end);
    return true;
}

static bool continues(const struct area *low, const struct area *high)
{
    return low->end == high->start && low->content == high->content &&
           (!low->content || low->offset + (low->end - low->start) == high->offset) &&
           low->kind == high->kind && low->access == high->access && low->shared == high->shared &&
           low->read_only == high->read_only && low->huge == high->huge &&
           low->grows_down == high->grows_down && low->at_fork == high->at_fork &&
           low->policy.mode == high->policy.mode && low->policy.nodes == high->policy.nodes;
}

void areas_join(struct areas *areas, u64 start, u64 end)
{
    size_t index = MAX(index_from(areas, start), 1);

    while (index < areas->count && areas->items[index].start <= end) {
        if (continues(&areas->items[index - 1], &areas->items[index])) {
            areas->items[index - 1].end = areas->items[index].end;
            remove_between(areas, index, index + 1);
        } else {
            index++;
        }
    }
}

void areas_remove(struct areas *areas, u64 start, u64 end)
{
    remove_between(areas, index_from(areas, start), index_from(areas, end));
}

void areas_insert(struct areas *areas, const struct area *area)
{
    insert_at(areas, index_from(areas, area->start), *area);
}

bool areas_fork(struct areas *copy, const struct areas *original)
{
    copy->items = heap_alloc(original->capacity * sizeof(struct area));
    if (!copy->items)
        return false;
    copy->capacity = original->capacity;
    for_each_area(area, original, 0, UINT64_MAX) {
        if (area->at_fork == FORK_OMITS)
            continue;
        copy->items[copy->count++] = *area;
        hold_content(area);
    }
    return true;
}

void areas_free(struct areas *areas)
{
    for_each_area(area, areas, 0, UINT64_MAX)
        release_content(area);
    heap_free(areas->items);
    *areas = (struct areas){0};
}
