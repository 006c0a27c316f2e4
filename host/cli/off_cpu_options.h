/* --off-cpu */
#pragma once

#include "host/cli/capture_options.h"

extern const struct facility off_cpu_facility;
