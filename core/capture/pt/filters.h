/* PT's address ranges, which follow the files that they lie in. All of it needs the kernel lock. */
#pragma once

#include "core/space/space.h"
#include "drivers/pt.h"
#include "lib/wire/pt.h"

/*
 * A second function for the same range takes a free one, which it marks in `control`. That is NULL
 * once the CPUs are set up.
 */
const struct failure *pt_filters_add(const struct pt_filter_message *filter, u64 *control);

/*
 * The settings after a change to the code in [start, end): `old` itself, or new ones that last as
 * long as the job. NULL if there is no memory.
 */
const struct pt_settings *pt_filters_update(const struct space *space,
                                            const struct pt_settings *old, u64 start, u64 end);

/* Places the ranges that were given by address. One that has no place yet covers address 0. */
void pt_filters_begin(struct pt_settings *settings);

void pt_filters_release(void);
