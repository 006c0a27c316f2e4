/* Holds our own PT decoder to libipt: the same instructions, events, times and tallies. */
#pragma once

#include "host/trace/trace.h"

struct verdict {
    u64 chunks, chunks_by_shortcut;
    u64 instructions;  /* in the latter */
    u64 disagreements; /* each is described on stderr */
};

struct verdict judge_pt(struct trace *trace);
