/* Which frame numbers have arrived. Its size follows the gaps, not the frames. */
#pragma once

#include "host/util/memory.h"

struct sequence_gap {
    u64 first, end;
};

/* A zeroed one has seen nothing; free(sequence.gaps.items) releases it. */
struct sequence {
    u64 next; /* one past the highest number seen */
    u64 missing;
    ARRAY(struct sequence_gap) gaps;
};

/* False if the number was seen before. */
bool sequence_accept(struct sequence *sequence, u32 number);
