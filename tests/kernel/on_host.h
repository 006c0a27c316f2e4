/* Comes first in each kernel file that is built for the host, and moves two things within reach. */
#pragma once

#include "core/base/job_state.h"
#include "lib/boot_info.h"

/* A section with such a name gets symbols for its two ends. */
#undef JOB_STATE
#define JOB_STATE       __attribute__((section("job_state")))
#define job_state_start __start_job_state
#define job_state_end   __stop_job_state

#undef DIRECT_MAP_BASE
#define DIRECT_MAP_BASE 0x200000000000
