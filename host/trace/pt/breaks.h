/* Where a replay could not follow the path. */
#pragma once

#include "host/trace/trace.h"

struct pt_breaks {
    u64 gaps;                /* overflows included */
    u64 overflows;           /* inside the processor */
    u64 errors;              /* packets that fit no code; each costs the path up to the next PSB */
    const char *first_error; /* the trace owns it */
};

static inline u64 pt_break_count(const struct pt_breaks *breaks)
{
    return breaks->gaps + breaks->errors;
}

void pt_warn_of_breaks(const struct trace *trace, const struct pt_breaks *breaks);
