/* The machine's memory as the program is told of it, in bytes. */
#pragma once

#include "core/base/job.h"
#include "core/memory/pages.h"

#define MEMORY_SHOWN_STEP (64 * MIB)

struct memory_shown {
    u64 total, free;
};

/* What the firmware kept, and what waits for the host, must not show in a deterministic job. */
static inline struct memory_shown memory_shown(void)
{
    u64 rounded = align_up(pages_total_bytes(), MEMORY_SHOWN_STEP);

    if (job.deterministic)
        return (struct memory_shown){rounded, rounded};
    return (struct memory_shown){pages_total_bytes(), pages_free_bytes()};
}
