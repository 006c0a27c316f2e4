#include "host/report/annotate/parts.h"

#define SHORT_LISTING 100 /* instructions, as are the next two */
#define CONTEXT       6
#define LONGEST_LOOP  80
#define WARM_FRACTION 20 /* of the hottest instruction's weight, or of all the loads' latency */

static bool is_warm(const struct listing *listing, size_t index, u64 hottest)
{
    const struct listed_instruction *instruction = &listing->instructions.items[index];
    u64 latency = instruction->loads ? instruction->loads->latency : 0;

    return instruction->cost.weight > hottest / WARM_FRACTION ||
           latency > listing->loads.latency / WARM_FRACTION;
}

/* A sample tells of its whole loop, so a short one is shown from its head to its jump back. */
static void widen_to_loop(const struct listing *listing, size_t index, struct part *part)
{
    for (size_t i = index; i < MIN(index + LONGEST_LOOP, listing->instructions.count); i++) {
        size_t head = listing_target(listing, i);

        if (head <= index && i - head < LONGEST_LOOP) {
            part->first = MIN(part->first, head);
            part->end = MAX(part->end, i + 1);
            return;
        }
    }
}

static void add_around(part_list *parts, const struct listing *listing, size_t index)
{
    struct part part = {.first = index - MIN(index, CONTEXT),
                        .end = MIN(index + CONTEXT + 1, listing->instructions.count)};

    widen_to_loop(listing, index, &part);
    while (parts->count && parts->items[parts->count - 1].end + CONTEXT >= part.first) {
        const struct part *last = &parts->items[--parts->count];

        part =
            (struct part){.first = MIN(last->first, part.first), .end = MAX(last->end, part.end)};
    }
    *array_push(parts) = part;
}

static int compare_parts(const void *first, const void *second)
{
    const struct part *one = first, *other = second;

    return order_of(other->cost.weight, one->cost.weight) ?: order_of(one->first, other->first);
}

part_list parts_of(const struct listing *listing, bool whole)
{
    const struct listed_instruction *all = listing->instructions.items;
    size_t count = listing->instructions.count;
    part_list parts = {0};
    u64 hottest = 0;

    for (size_t i = 0; i < count; i++)
        hottest = MAX(hottest, all[i].cost.weight);
    for (size_t i = 0; i < count && count > SHORT_LISTING && !whole; i++) {
        if (is_warm(listing, i, hottest))
            add_around(&parts, listing, i);
    }
    if (!parts.count)
        *array_push(&parts) = (struct part){.end = count};
    for (struct part *part = parts.items; part < parts.items + parts.count; part++) {
        for (size_t i = part->first; i < part->end; i++)
            cost_add(&part->cost, all[i].cost);
    }
    array_sort(&parts, compare_parts);
    return parts;
}
