/* What the command asks of the model's tables, which it links. No other header here is for it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether the profile with this CPUID signature counts a code, as perf writes raw events, with that
 * value in its second register. */
bool vpmu_counts_code(uint32_t signature, bool on_efficient_core, uint64_t code, uint64_t second);
