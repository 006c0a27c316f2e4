/* What libFuzzer calls. A target returns 0, and reports a fault by crashing. */
#pragma once

#include "lib/types.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);
