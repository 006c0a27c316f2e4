/* What each kind of core demands of an event. Denied that, it silently counts something else. */
#pragma once

#include "lib/pmu/caps.h"

#define ZEN_SELECT_FLOPS 0x03

/* The general counters, a bit each, that are wired to this event, if the CPU has so many. */
u32 pmu_wired_counters(enum rule_set rules, u64 code);

/* Whether what it counts depends on a further register, which the driver does not program. */
bool pmu_needs_second_register(enum rule_set rules, u64 code);
