/* Counts and samples with the performance counters. */
#pragma once

#include "core/capture/facility.h"

extern const struct facility counters_facility;
