/*
 * Why a thread blocks, worked out from the syscall that it is in. The places that block say nothing
 * themselves, so a job that does not ask pays nothing.
 */
#pragma once

#include "core/capture/off_cpu.h"

/* For the running thread, as it blocks. */
struct wait_cause wait_cause_of_caller(void);
