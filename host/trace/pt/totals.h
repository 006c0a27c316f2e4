/* How much PT a trace holds, and how much of it is missing. */
#pragma once

#include "host/trace/trace.h"

struct pt_totals {
    u64 bytes;
    u64 gaps;      /* places at which a thread's trace breaks off, overflows included */
    u64 overflows; /* inside the processor */
    u64 snapshots; /* the last one's number */
};

/* Reads the file again. */
struct pt_totals pt_totals_of(struct trace *trace);
