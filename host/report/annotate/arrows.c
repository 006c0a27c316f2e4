#include "host/report/annotate/arrows.h"

/* All the jumps to one instruction. */
struct bundle {
    size_t to, top, bottom;
};

static int compare_lengths(const void *first, const void *second)
{
    const struct bundle *one = first, *other = second;

    return order_of(one->bottom - one->top, other->bottom - other->top)
               ?: order_of(one->to, other->to);
}

/* `taken` has a bit for each lane at each instruction. Returns MOST_LANES if none is free. */
static unsigned take_lane(unsigned *taken, const struct bundle *bundle)
{
    unsigned busy = 0, lane = 0;

    for (size_t i = bundle->top; i <= bundle->bottom; i++)
        busy |= taken[i];
    while (lane < MOST_LANES && busy & BIT(lane))
        lane++;
    for (size_t i = bundle->top; i <= bundle->bottom; i++)
        taken[i] |= BIT(lane);
    return lane;
}

/* Here an index counts from `first`. */
struct arrows arrows_between(const struct listing *listing, size_t first, size_t end)
{
    size_t count = end - first;
    struct bundle *bundles = xcalloc(count + 1, sizeof(*bundles));
    unsigned *taken = xcalloc(count + 1, sizeof(*taken));
    unsigned *lanes = xcalloc(count + 1, sizeof(*lanes));
    struct arrows arrows = {0};

    for (size_t i = 0; i < count; i++)
        bundles[i] = (struct bundle){i, i, i};
    for (size_t i = 0; i < count; i++) {
        size_t to = listing_target(listing, first + i) - first;

        if (to < count) {
            bundles[to].top = MIN(bundles[to].top, i);
            bundles[to].bottom = MAX(bundles[to].bottom, i);
        }
    }
    qsort(bundles, count, sizeof(*bundles), compare_lengths);
    for (size_t i = 0; i < count; i++)
        lanes[bundles[i].to] =
            bundles[i].top < bundles[i].bottom ? take_lane(taken, &bundles[i]) : MOST_LANES;
    for (size_t i = 0; i < count; i++) {
        size_t to = listing_target(listing, first + i) - first;

        if (to < count && lanes[to] < MOST_LANES) {
            *array_push(&arrows.all) = (struct arrow){first + i, first + to, lanes[to]};
            arrows.lane_count = MAX(arrows.lane_count, lanes[to] + 1);
        }
    }
    free(bundles);
    free(taken);
    free(lanes);
    return arrows;
}
