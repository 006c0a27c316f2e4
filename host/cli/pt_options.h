/* --pt, --filter and --snapshot-at. */
#pragma once

#include "host/cli/capture_options.h"

extern const struct facility pt_facility;
