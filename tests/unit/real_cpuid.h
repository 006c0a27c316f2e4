/* The CPUID of real processors, from dumps that are not part of the project. */
#pragma once

#include "lib/cpuid.h"

/* Of one logical CPU in NAME.txt. Skips the test where the dumps are absent. */
struct cpuid_table real_cpuid(const char *name, unsigned cpu);
