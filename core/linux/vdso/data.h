/* The page in front of the vDSO. Nothing in it changes during a run, so reading needs no care. */
#pragma once

#include "lib/types.h"

struct vdso_data {
    u64 ns_per_tick; /* times 2^32 */
    u64 wall_offset;
    bool has_rdtscp;
};
