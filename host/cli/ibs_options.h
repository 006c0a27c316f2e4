/* --ibs[=TERMS] */
#pragma once

#include "host/cli/capture_options.h"

extern const struct facility ibs_facility;
