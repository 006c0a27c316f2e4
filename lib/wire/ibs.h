/* IBS in a job and in a trace. Its samples carry the raw registers: see lib/ibs/registers.h. */
#pragma once

#include "lib/wire/message.h"

enum ibs_counting {
    IBS_COUNT_AUTO, /* ops where the processor can count them */
    IBS_COUNT_CYCLES,
    IBS_COUNT_OPS,
};

/* From the host: what to sample. The kernel repeats it in the trace. */
struct ibs_message {
    u64 op_period, fetch_period; /* 0 for no such samples */
    u64 counting;                /* enum ibs_counting */
    u64 l3_misses_only;
    u64 sources; /* keep only these, a bit for each enum data_source; 0 keeps all */
    u64 accesses_only;
    u64 user_only;
    u64 fixed_period;
    u64 tracks_heap;
};
MESSAGE(ibs, MSG_FIRST_IBS, op_period, fetch_period, counting, l3_misses_only, sources,
        accesses_only, user_only, fixed_period, tracks_heap);

/* From the kernel: a range of physical memory. Without any, all of it is node 0's. */
struct node_memory_message {
    u64 start, size;
    u64 node;
};
MESSAGE(node_memory, MSG_FIRST_IBS + 1, start, size, node);
