/* AMD IBS: samples of ops and of instruction fetches, with their raw registers. */
#pragma once

#include "core/capture/facility.h"

extern const struct facility ibs_facility;
