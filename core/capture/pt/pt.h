/* Intel PT: see docs/intel-pt.md. */
#pragma once

#include "core/capture/facility.h"

/* Takes the messages from MSG_FIRST_PT. */
extern const struct facility pt_facility;
