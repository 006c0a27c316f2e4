/* What else bears on a run's figures, where it can be read: SMIs, clock speed and microcode. */
#pragma once

#include "core/capture/facility.h"

extern const struct facility disturbance_facility;
