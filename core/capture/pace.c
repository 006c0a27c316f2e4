#include "core/capture/pace.h"

#include "core/base/clock.h"

/* A review scales the period by a ratio, in which this is 1. */
#define UNITY          ((u64)256)
#define TOLERANCE      (UNITY / 16)
#define MOST_GROWTH    (UNITY * 16)
#define MOST_SHRINKAGE (UNITY / 4)
#define LONGEST_WINDOW 32

struct pace pace_for(u64 frequency, u64 least_period, u64 most_period)
{
    return (struct pace){
        .interval = frequency ? clock_hz() / frequency : 0,
        .least_period = least_period,
        .most_period = most_period,
        .window = 1,
        .until_review = frequency ? 1 : UINT64_MAX,
    };
}

u64 pace_review(struct pace *pace, u64 period, u64 now)
{
    u64 ratio = pace->window * pace->interval * UNITY / MAX(now - pace->reviewed_at, 1);
    bool is_near = ratio > UNITY / 2 && ratio < UNITY * 2;

    pace->window = is_near ? MIN(pace->window * 2, LONGEST_WINDOW) : 1;
    pace->until_review = pace->window;
    pace->reviewed_at = now;
    if (ratio >= UNITY - TOLERANCE && ratio <= UNITY + TOLERANCE)
        return period;
    ratio = MAX(MIN(ratio, MOST_GROWTH), MOST_SHRINKAGE);
    return MIN(MAX(period * ratio / UNITY, pace->least_period), pace->most_period);
}
