/* AMD's core counters: the legacy four, PerfCtrExt and PerfMonV2. */
#pragma once

#include "drivers/pmc.h"

/* Makes an odd counter the helper of the one below it. */
#define CODE_AMD_MERGE (CODE_SELECT_HIGH | CODE_SELECT)

extern const struct pmc_vendor pmc_amd;
