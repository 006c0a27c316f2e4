/* Steers a period towards a frequency. The window grows while the rate holds, so it seldom runs. */
#pragma once

#include "lib/types.h"

struct pace {
    u64 interval; /* the time wanted between two samples; 0 where the period is fixed */
    u64 least_period, most_period;
    u64 window, until_review, reviewed_at;
};

/* `frequency` may be 0. */
struct pace pace_for(u64 frequency, u64 least_period, u64 most_period);

/* For each sample. */
static ALWAYS_INLINE bool pace_is_due(struct pace *pace)
{
    return !--pace->until_review;
}

/* Gives the new period. `now` is how long the source has run. */
u64 pace_review(struct pace *pace, u64 period, u64 now);
