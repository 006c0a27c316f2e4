/* Where libpfm4 4.13 disagrees with Intel's own event lists. */
#pragma once

#include "lib/types.h"

/*
 * Mends the code that libpfm4 gave for one of Intel's events, whose full name it spelled as
 * "TABLE::EVENT:MASK:TERM=VALUE". False if it names a fixed counter that counts something else.
 */
bool correct_intel_code(const char *full_name, u64 *code);

/* For an event whose second register libpfm4 leaves out: the value in Intel's list, or 0. */
u64 missing_second_value(const char *full_name);
