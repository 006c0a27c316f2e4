/* The pages of a range, all at once. The flush is left to the caller. False means no memory. */
#pragma once

#include "core/space/space.h"

/* Makes small pages of a huge one that straddles either end. The next four need that. */
bool page_ranges_cut(struct space *space, u64 start, u64 end);

void page_ranges_drop(struct space *space, u64 start, u64 end);
void page_ranges_apply_access(struct space *space, const struct area *area);
void page_ranges_apply_policy(struct space *space, const struct area *area);
bool page_ranges_move(struct space *space, u64 from, u64 to, u64 size);

/* Gives the copy's areas the original's pages. Private ones become read-only in both. */
bool page_ranges_fork(struct space *copy, struct space *original);

/* Every page and table of the lower half, which no CPU has loaded. */
void page_ranges_free(struct space *space);
